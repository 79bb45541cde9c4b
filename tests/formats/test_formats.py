"""A run folder of each released format opens whole. Never regenerate these archives: add one, and migrate."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tunery
from tunery.data.task import OWN_COLUMNS
from tunery.pipeline.conclusion import choose
from tunery.report.page import render
from tunery.store.files import read_json, write_json
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def run(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as stored:
        stored.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tunery.Run(tmp_path / "run")


def test_a_stored_run_opens_and_predicts_what_it_did(run):
    task, (outcome,) = run.folder.task(), run.summary()["tasks"]
    assert {member["family"] for member in outcome["members"]} >= {"ngram", "finetune"}
    assert len(run.leaderboard()) == len(choose(run.folder, task).members) == 3

    then = pd.read_csv(task.test_file)
    np.testing.assert_allclose(run.model.predict_proba(then), then.filter(like="probability_"), atol=1e-4)
    assert run.model.predict(then) == then.prediction.tolist()
    assert tunery.evaluate(run, then)[outcome["metric"]] == pytest.approx(outcome["test"])
    assert f"{outcome['test']:.3f}" in render(run.folder)


def test_a_stored_run_resumes_and_its_trials_serve_in_a_new_model(run):
    task, before = run.folder.task(), run.trials()
    pd.concat(task.data.frames.values()).sort_index().drop(columns=OWN_COLUMNS).to_csv("tickets.csv", index=False)
    sweep = {key: value for key, value in run.folder.manifest["sweep"].items() if key != "data"}
    resumed = tunery.run("tickets.csv", **sweep | {"out": run.path, "trials": 4, "quiet": True})

    kept = {trial["trial"]: trial["validation"] for trial in resumed.trials()}
    assert kept.items() >= {trial["trial"]: trial["validation"] for trial in before}.items()
    assert len(kept) == (3 if task.settings.recipes else 4)
    assert resumed.folder.manifest["format"] == resumed.model.manifest["format"] == FORMAT
    now = pd.read_csv(task.test_file)
    np.testing.assert_allclose(resumed.model.predict_proba(now), now.filter(like="probability_"), atol=1e-4)


def with_class_shift(tmp_path):
    with tarfile.open(Path(__file__).with_name("run-format-1.tar.gz")) as stored:
        stored.extractall(tmp_path, filter="data")
    task = tunery.Run(tmp_path / "run").folder.task()
    manifest = read_json(task.model / MANIFEST)
    manifest["blend"]["rule"]["offsets"] = [0, 0, 3]
    write_json(task.model / MANIFEST, manifest)
    return task


def test_a_format_1_model_keeps_the_class_shift_in_its_probabilities(tmp_path):
    task = with_class_shift(tmp_path)
    then = pd.read_csv(task.test_file)
    model, shifted = tunery.load(task.model), then.filter(like="probability_").to_numpy() * np.exp([0, 0, 3])
    np.testing.assert_allclose(model.predict_proba(then), shifted / shifted.sum(axis=1, keepdims=True), atol=1e-3)
    assert model.predict(then) == [model.labels[column] for column in shifted.argmax(axis=1)]


def test_compressing_a_format_1_model_moves_its_class_shift_into_the_decision(tmp_path, monkeypatch):
    monkeypatch.setattr("tunery.api.compressing.mirror_once", lambda *_: None)
    task = with_class_shift(tmp_path)
    then, old = pd.read_csv(task.test_file), tunery.load(task.model)
    new = tunery.compress(task.run, out=tmp_path / "small", budget=20, quiet=True).model
    share = (then.label == "login").mean()
    assert new.predict_proba(then)[:, 2].mean() < share + 0.06 < old.predict_proba(then)[:, 2].mean()
    assert np.mean(np.array(new.predict(then)) == old.predict(then)) > 0.8
