import json
import shutil

import pandas as pd
import pytest

import tunery
from trained import edited, made_up, trained

ROWS = made_up(400)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("evaluated") / "run", ROWS)


def table(run, split):
    return run.folder.task().data.table(split)


def counts(scores):
    return scores["rows"], scores["unseen_rows"], scores["seen_rows"]


def test_the_whole_file_gives_the_runs_test_score(run, cli, tmp_path):
    ROWS.to_csv(tmp_path / "all.csv", index=False)
    done, outcome = cli("evaluate", run.path, tmp_path / "all.csv", "--json"), run.folder.task().outcome()
    scores = json.loads(done.out)
    assert scores["macro_f1"] == pytest.approx(outcome["test"])
    assert counts(scores) == (outcome["rows"], outcome["rows"], 400 - outcome["rows"])
    assert f"Left out {scores['seen_rows']} rows" in done.err


def test_if_every_row_was_seen_all_are_scored(run, capsys):
    train = table(run, "train")
    assert counts(tunery.evaluate(run, train)) == (len(train), 0, len(train))
    assert "flatters" in capsys.readouterr().err


def test_near_duplicates_of_seen_rows_are_left_out(run):
    fresh, train = made_up(100, seed=1), table(run, "train")
    replies = train.assign(text="any news?\n> " + train.text)
    scores = tunery.evaluate(run, pd.concat([edited(train), edited(table(run, "validation")), replies, fresh]))
    assert scores["macro_f1"] == pytest.approx(tunery.evaluate(run, fresh)["macro_f1"], abs=0.005)
    assert 100 <= scores["unseen_rows"] <= 102  # MinHash misses about one in a thousand of these


def test_a_users_test_file_is_unseen_whatever_it_resembles(tmp_path):
    test = edited(ROWS[:100])
    run = trained(tmp_path / "run", ROWS, test)
    scores = tunery.evaluate(run, test)
    assert (scores["unseen_rows"], scores["macro_f1"]) == (100, pytest.approx(run.folder.task().outcome()["test"]))
    validation = table(run, "validation")
    assert tunery.evaluate(run, pd.concat([test, validation]))["seen_rows"] == len(validation)


def test_new_rows_of_the_few_wordings_that_the_split_had_to_part_are_unseen(tmp_path):
    def letters(seed):
        rows = made_up(200, seed=seed)
        return rows.assign(text="dear team we write to you once more about the matter of our " + rows.text.str[:12])

    assert tunery.evaluate(trained(tmp_path / "run", letters(0)), letters(1))["unseen_rows"] == 200


def test_a_model_with_row_hashes_alone_leaves_out_exact_copies(run, tmp_path):
    folder = shutil.copytree(run.model.folder, tmp_path / "model")
    for file in set(folder.glob("*.npy")) - {folder / "seen_rows.npy"}:
        file.unlink()
    train = table(run, "train")
    assert counts(tunery.evaluate(folder, pd.concat([train, edited(train[:30])]))) == (30, 30, len(train))


def test_a_damaged_sketch_is_named(run, tmp_path):
    folder = shutil.copytree(run.model.folder, tmp_path / "model")
    (folder / "seen_sketches.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(tunery.InputError, match=r"seen_sketches\.npy is damaged"):
        tunery.evaluate(folder, ROWS)


def test_new_rows_of_a_seen_group_are_left_out(tmp_path, capsys):
    customers = [f"Customer {row // 5}" for row in range(400)]
    run = trained(tmp_path / "run", ROWS.assign(who=customers), text="text", group="3")
    assert run.folder.task().data.group == "who"  # as read back from the folder
    known = table(run, "train").who.str.upper().tolist()[:30]
    later = made_up(60, seed=1).assign(who=[*known, *table(run, "test").who[:10], *["stranger", ""] * 10])
    assert counts(tunery.evaluate(run, later)) == (30, 30, 30)
    assert tunery.evaluate(run, later.drop(columns="who"))["unseen_rows"] == 60
    assert "Without the column 'who'" in capsys.readouterr().err
    assert not any(b"ustomer" in file.read_bytes() for file in run.model.folder.glob("*.*"))


def test_a_run_that_takes_near_duplicates_for_rows_of_their_own_stores_no_sketch(tmp_path):
    run = trained(tmp_path / "run", ROWS, near_duplicates=False)
    assert tunery.evaluate(run, edited(ROWS))["unseen_rows"] == 400
    assert not list(run.model.folder.glob("*sketches*"))
