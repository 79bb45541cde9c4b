"""What can be done with a finished run."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tiny
import tunery
from tunery.store.run_folder import RunFolder
from tunery.sweep import load_sweep


def test_the_summary(finished):
    summary, (task,) = finished.summary, finished.summary["tasks"]
    assert (summary["status"], summary["run"]) == ("finished", str(finished.path))
    assert sum(summary["trials"].values()) == 8
    assert summary["mlflow_run_id"]
    assert (task["name"], task["metric"]) == ("tickets", "macro_f1")
    assert min(task["validation"], task["test"], task["best_single"]["test"]) > 0.8
    assert task["interval"][0] < task["test"] < task["interval"][1]
    assert sum(member["weight"] for member in task["members"]) == pytest.approx(1)


def test_all_three_families_ran(finished):
    board = tunery.Run(finished.path).leaderboard()
    assert set(board[board.state == "finished"].family) == {"ngram", "probe", "finetune"}
    assert board[board.state == "finished"].adjusted.is_monotonic_decreasing


def test_the_folder_holds_no_pickle(finished):
    suffixes = {file.suffix for file in finished.path.rglob("*.*")}
    assert suffixes <= {
        "",
        ".lock",
        ".yaml",
        ".json",
        ".jsonl",
        ".parquet",
        ".safetensors",
        ".npz",
        ".npy",
        ".csv",
        ".html",
        ".log",
    }


@pytest.mark.parametrize("method", ["auto", "average", "vote"])
def test_the_model_folder_alone_reproduces_the_test_score(run_copy, cli, method):
    (task,) = json.loads(cli("ensemble", "run", "--method", method, "--json").out)["tasks"]
    assert method == "auto" or len(task["members"]) > 1
    RunFolder(run_copy).task().data.table("test").to_csv("test.csv", index=False)
    shutil.move(task["model"], "model")
    shutil.rmtree(run_copy)
    scores = json.loads(cli("evaluate", "model", "test.csv", "--json").out)
    assert (scores["rows"], scores["macro_f1"]) == (task["rows"], pytest.approx(task["test"]))


def test_max_members_bounds_the_ensemble(run_copy):
    assert len(tunery.ensemble(run_copy, method="average", max_members=2).model.members) == 2


def test_selection_never_picks_a_trial_whose_weights_are_gone(run_copy):
    task = RunFolder(run_copy).task()
    gone = {member["trial"] for member in task.outcome()["members"]}
    for trial in task.trials():
        if trial.number in gone:
            task.discard_weights(trial)
    run = tunery.ensemble(run_copy)
    assert not gone & {member["trial"] for member in run.summary()["tasks"][0]["members"]}
    assert run.model.predict("my parcel is late, the courier has no tracking") == ["delivery"]


def test_predict_writes_one_row_for_each(run_copy, cli, tmp_path):
    texts = ["refund my invoice charge", "", "NA", "=1+1", "password reset\nlocked"]
    pd.DataFrame({"id": ["007", "2", "3", "4", "5"], " Text": texts, "prediction": "old"}).to_csv(
        "new.csv", sep=";", index=False
    )
    out = pd.read_csv(io.StringIO(cli("predict", "run", "new.csv").out), dtype=str, keep_default_na=False)
    assert list(out.columns[2:]) == ["input_prediction", "prediction", *(f"probability_{it}" for it in tiny.TOPICS)]
    assert (out.id[0], list(out.iloc[:, 1])) == ("007", [*texts[:3], "'=1+1", texts[4]])
    assert (out.prediction[0], out.prediction[4]) == ("billing", "login")
    np.testing.assert_allclose(out.iloc[:, 4:].astype(float), tunery.load("run").predict_proba(texts), atol=1e-6)


def test_a_text_column_of_another_name(run_copy, cli):
    tiny.tickets(50, seed=1).rename(columns={"text": "body"}).to_csv("new.csv", index=False)
    assert "Unknown column 'text'" in cli("predict", "run", "new.csv", code=2).err
    assert json.loads(cli("evaluate", "run", "new.csv", "--text", "body", "--json").out)["accuracy"] > 0.8


def test_evaluating_on_training_rows_is_pointed_out(run_copy, cli):
    assert "flatters" in cli("evaluate", "run", "tickets.csv").err


def test_the_model_takes_rows_in_any_form(finished):
    model, texts = tunery.load(finished.path), ["refund my invoice", "late parcel"]
    for rows in (
        texts,
        pd.Series(texts),
        np.array(texts),
        pd.DataFrame({"text": texts}),
        [{"text": it} for it in texts],
    ):
        assert model.predict(rows) == ["billing", "delivery"]
    assert model.predict([]) == []


def test_predicting_imports_no_search_library(finished):
    code = f"import sys, tunery; tunery.load({str(finished.path)!r}).predict(['x']); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"ray", "optuna", "mlflow", "transformers"} & set(modules)


def test_the_members_can_be_exported_as_recipes(run_copy, cli, tmp_path):
    (tmp_path / "winners.yaml").write_text(cli("leaderboard", "run", "--recipes").out)
    recipes = load_sweep(tmp_path / "winners.yaml", {}).recipes
    members = [trial for trial in tunery.Run(run_copy).trials() if trial["weight"]]
    assert [(it.family, it.model_extra) for it in recipes] == [(it["family"], it["config"]) for it in members]
    cli("run", "winners.yaml", "--dry-run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--metric", "mcc"], "metric was None and is 'mcc'"),
        (["--seed", 1], "seed was 0 and is 1"),
        ([], "train rows differ"),
    ],
)
def test_another_sweep_on_the_same_folder_is_refused(finished, run_copy, cli, change, message):
    if not change:
        tiny.tickets(900).to_csv("tickets.csv", index=False)
    before = {file: file.read_bytes() for file in run_copy.rglob("*.json*")}
    assert message in cli(*finished.arguments, *change, code=2).err
    assert before == {file: file.read_bytes() for file in run_copy.rglob("*.json*")}


def test_a_newer_format_is_refused(run_copy, cli):
    (run_copy / "run.json").write_text((run_copy / "run.json").read_text().replace('"format": ', '"format": 9'))
    assert "Upgrade tunery" in cli("leaderboard", "run", code=2).err
