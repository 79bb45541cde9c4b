"""A run folder of each released format opens whole. Never regenerate these archives: add one, and migrate."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tunery
from tunery.pipeline.conclusion import choose
from tunery.report.page import render


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def test_a_stored_run_opens_and_predicts_what_it_did(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    run = tunery.Run(tmp_path / "run")
    task, (outcome,) = run.folder.task(), run.summary()["tasks"]
    assert {member["family"] for member in outcome["members"]} == {"ngram", "probe", "finetune"}
    assert len(run.leaderboard()) == len(choose(run.folder, task).members) == 3

    then = pd.read_csv(task.test_file)
    np.testing.assert_allclose(run.model.predict_proba(then), then.filter(like="probability_"), atol=1e-4)
    assert tunery.evaluate(run, then)["macro_f1"] == pytest.approx(outcome["test"])
    assert f"{outcome['test']:.3f}" in render(run.folder)
