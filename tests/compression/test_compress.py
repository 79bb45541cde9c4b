"""`tunery compress`, on real runs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tiny
import tunery
from commands import tunery_json
from tunery.compression import soft_labels
from tunery.data.hashing import row_hashes
from tunery.store.run_folder import RunFolder
from tunery.sweep import dump_sweep
from tunery_trainables.model import Model

TUNED = {"name": "tuned", "learning_rate": 1e-2, "epochs": 3, "tune_words": True}
MEMBERS = [TUNED, {"name": "words", "family": "ngram"}, {"name": "probe", "family": "probe"}]
SERVE = """
import json, os, sys
sys.modules.update(dict.fromkeys(["tunery", "tunery_trainables", "torch", "transformers"]))
import mlflow, pandas as pd
answers = mlflow.pyfunc.load_model("models:/small@champion").predict(pd.read_csv("test.csv"))
print(json.dumps([answers.prediction.tolist(), os.environ["ORT_DISABLE_TELEMETRY"]]))
"""


@pytest.fixture(scope="module")
def sweep(tiny_model, tmp_path_factory):
    """One run, with a task for each kind of ensemble."""
    home = tmp_path_factory.mktemp("ensembles")
    tickets = tiny.tickets(500)
    tickets.assign(number=100 + 10 * tickets.label.str.len()).to_csv(home / "tickets.csv", index=False)
    pairs = tiny.tickets(300, noise=0).groupby("label").text
    first, second = (pairs.transform(lambda texts, n=n: np.roll(texts, n)) for n in (0, 1))
    pd.DataFrame({"text": first, "other": second, "label": 1})[:200].to_csv(home / "positives.csv", index=False)
    held_out = pd.DataFrame({"text": first[200:], "other": second[200:], "label": [0, 1] * 50})
    held_out.loc[held_out.label == 0, "other"] = tiny.tickets(50, seed=1).text.to_numpy()
    held_out.to_csv(home / "pairs.csv", index=False)
    grams = [{"name": f"c{c}", "family": "ngram", "c": c} for c in (1, 10)]
    sampled = [recipe | {"negatives": "random"} for recipe in grams]
    tasks = {
        "mixed": {"recipes": MEMBERS},
        "number": {"recipes": MEMBERS[:2], "label": "number", "regression": True},
        "single": {"recipes": [TUNED | {"class_weights": {"login": 9}}]},
        "grams": {"recipes": grams},
        "hinged": {"recipes": [recipe | {"loss": "hinge"} for recipe in grams]},
        "folded": {"recipes": grams, "folds": 3},
        "untested": {"recipes": grams, "folds": 3, "test_share": 0},
        "refitted": {"recipes": grams, "refit": True},
        "positives": {"recipes": sampled, "data": "positives.csv", "validation": "pairs.csv", "pair": "other"},
    }
    tasks["positives"] |= {"test_share": 0, "near_duplicates": False}
    shared = {"data": "tickets.csv", "text": "text", "models": str(tiny_model()), "method": "average", "folds": 1}
    listed = [task | {"name": name, "trials": len(task["recipes"])} for name, task in tasks.items()]
    (home / "sweep.yaml").write_text(dump_sweep(shared | {"tasks": listed}))
    tunery_json("run", "sweep.yaml", "--out", "run", cwd=home)
    return RunFolder(home / "run")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TUNERY_FLOAT32", "1")
    monkeypatch.setattr("tunery.compression.soft_labels.FEWEST_SPLICES", 0)
    monkeypatch.setattr("tunery.api.compressing.mirror_once", lambda *_: None)  # promotion mirrors too


@pytest.fixture
def asked(monkeypatch):
    """The rows that the student was given."""

    rows, answered = [], soft_labels.with_soft_labels
    monkeypatch.setattr(soft_labels, "with_soft_labels", lambda *arguments: rows.extend(answered(*arguments)) or rows)
    return rows


def gap(first, second, table):
    return np.abs(first.predict_proba(table) - second.predict_proba(table)).mean()


def test_the_student_is_one_model_that_is_nearer_to_the_ensemble_than_its_parent(sweep, cli):
    source = sweep.task("mixed")
    printed = json.loads(cli("compress", sweep.path, "--task", "mixed", "--out", "small", "--json").out)
    (outcome,), table = printed["tasks"], source.data.table("test")
    student, ensemble = tunery.load("small"), Model(source.model)
    assert [member["family"] for member in student.manifest["members"]] == ["finetune"]
    index = [member["family"] for member in ensemble.manifest["members"]].index("finetune")
    parent = ensemble.members[index][0].predict(source.data.examples("test"))
    assert gap(student, ensemble, table) < 0.6 * np.abs(parent - ensemble.predict_proba(table)).mean()

    figures = outcome["compression"]
    assert figures["ensemble"]["score"] == source.outcome()["test"]
    assert figures["best_single"]["score"] == source.outcome()["best_single"]["test"]
    assert figures["compressed"]["score"] == outcome["test"] == tunery.evaluate("small", table)["macro_f1"]
    assert figures["compressed"]["megabytes"] < figures["ensemble"]["megabytes"]
    assert "the compressed model" in Path("small/report.html").read_text().lower()
    assert "distilled" in cli("leaderboard", "small").out


def test_an_onnx_model_is_promoted_and_served_without_torch_or_telemetry(sweep, cli):
    printed = cli("compress", sweep.path, "--task", "single", "--onnx", "--out", "small")
    assert "needs no distilling" in printed.err
    assert all(word in printed.out for word in ("ensemble", "best single", "compressed", "MB", "rows a second"))
    source, model = sweep.task("single"), tunery.load("small")
    table = source.data.table("test")
    assert gap(model, Model(source.model), table) < 0.01
    assert [file.name for file in model.folder.glob("backbones/*/model.*")] == ["model.onnx"]

    cli("promote", "small", "--name", "small", "--tracking-uri", "sqlite:///registry.db")
    shutil.rmtree("small")
    table.to_csv("test.csv", index=False)
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    environment |= {"MLFLOW_TRACKING_URI": "sqlite:///registry.db", "MLFLOW_DISABLE_TELEMETRY": "true"}
    done = subprocess.run([sys.executable, "-c", SERVE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [model.predict(table), "1"]
    (required,) = Path().rglob("requirements.txt")
    assert "onnxruntime" in required.read_text() and "torch" not in required.read_text()


def test_numbers_keep_their_unit_in_a_model_that_the_run_never_tried(sweep, tiny_model):
    source = sweep.task("number")
    small = tunery.compress(sweep.path, task="number", model=tiny_model("distilbert"), quiet=True)
    assert small.summary()["tasks"][0]["members"][0]["model"] == str(tiny_model("distilbert"))
    assert gap(small.model, Model(source.model), source.data.table("test")) < 8  # the labels are 150 to 180


def test_unlabelled_rows_are_learnt_from_but_held_out_ones_never(sweep, asked):
    source = sweep.task("grams")
    fresh = tiny.tickets(50, seed=7).text
    held_out = pd.concat([source.data.table(split).text for split in ("validation", "test")])
    pd.concat([fresh, held_out]).to_csv("more.csv", index=False)
    small = tunery.compress(sweep.path, task="grams", unlabelled="more.csv", quiet=True)
    assert set(fresh) <= {row.segments[0] for row in asked}
    assert not np.isin(
        row_hashes(asked), [*source.data.row_hashes("validation"), *source.data.row_hashes("test")]
    ).any()
    assert [member["family"] for member in small.model.manifest["members"]] == ["ngram"]
    assert f"Left out {len(held_out)} unlabelled rows" in small.summary()["warnings"][0]


def test_after_folds_it_claims_no_validation_score(sweep):
    small = tunery.compress(sweep.path, task="folded", quiet=True)
    (outcome,) = small.summary()["tasks"]
    assert outcome["validation"] is None and outcome["test"] > 0.7
    assert len(small.model.members[0]) == 1
    assert tunery.compress(small, quiet=True).summary()["tasks"][0]["validation"] is None
    assert small.promote("folded", tracking_uri="sqlite:///registry.db").version == 1


def test_the_teacher_is_the_ensemble_from_before_its_refit(sweep):
    refitted, plain = (tunery.compress(sweep.path, task=task, quiet=True).model for task in ("refitted", "grams"))
    assert gap(refitted, plain, sweep.task("grams").data.table("test")) == 0


def test_a_task_of_positives_is_taught_negatives_too(sweep, asked):
    tunery.compress(sweep.path, task="positives", quiet=True)
    positives = sweep.task("positives").data.examples("train")
    firsts, seconds = ({row.segments[n] for row in positives} for n in (0, 1))
    whole = {row.segments for row in asked if row.segments[0] in firsts and row.segments[1] in seconds}
    assert len(whole) > 1.5 * len(positives)


def test_a_spent_budget_still_gives_a_model_and_says_so(sweep):
    small = tunery.compress(sweep.path, task="mixed", budget=0.001, quiet=True)
    assert "larger --budget" in small.summary()["warnings"][0]
    assert small.model.predict(["refund my invoice"]) == ["billing"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "several tasks"),
        (["--task", "untested"], "none is left to judge"),
        (["--task", "grams", "--onnx"], "--model"),
        (["--task", "grams", "--model", "./nowhere"], "does not exist"),
        (["--task", "grams", "--unlabelled", "nothing.csv"], "unlabelled data"),
        (["--task", "grams", "--budget", "soon"], "such as 90s"),
    ],
)
def test_a_refusal_leaves_nothing_behind(sweep, cli, arguments, message):
    assert message in cli("compress", sweep.path, "--out", "small", *arguments, code=2).err
    assert not Path("small").exists()


def test_a_compressed_run_is_neither_resumed_nor_chosen_again(sweep, cli):
    cli("compress", sweep.path, "--task", "grams", "--out", "small")
    for arguments in (["ensemble", "small"], ["run", sweep.path.parent / "tickets.csv", "--out", "small"]):
        assert "holds a compressed model" in cli(*arguments, code=2).err


def test_it_never_overwrites_a_run(sweep, cli):
    before = sweep.task("grams").outcome()
    assert "holds a run already" in cli("compress", sweep.path, "--task", "grams", "--out", sweep.path, code=2).err
    assert sweep.task("grams").outcome() == before


def test_a_student_of_support_vector_machines_is_as_sure_as_its_teacher(sweep):
    rows = tiny.tickets(300, seed=5)
    models = tunery.load(sweep.path, "hinged"), tunery.compress(sweep.path, task="hinged", quiet=True).model
    teacher, student = (model.predict_proba(rows).max(axis=1).mean() for model in models)
    assert student == pytest.approx(teacher, abs=0.03)


def test_a_refitted_run_stays_refitted_in_a_copy(sweep, monkeypatch):
    monkeypatch.setattr("tunery.api.combining.mirror_once", lambda *_: None)
    copied, rows = tunery.ensemble(sweep.path, task="refitted", out="copy"), tiny.tickets(20, seed=5)
    assert copied.summary()["tasks"][0]["refitted"]
    np.testing.assert_allclose(
        copied.model.predict_proba(rows), tunery.load(sweep.path, "refitted").predict_proba(rows)
    )
