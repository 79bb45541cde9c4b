"""A trial that did less than its configuration says never passes as whole."""

from dataclasses import replace

import pytest
from ruamel.yaml import YAML

import tunery
from tunery.report.page import render
from tunery.store.ledger import Ledger, Trial


@pytest.fixture
def shortened(run_copy):
    """The run, with a fine-tuning made its only member and marked as cut."""
    task = tunery.Run(run_copy).folder.task()
    kept = next(it for it in task.trials() if it.family == "finetune" and task.has_weights(it))
    for trial in task.trials():
        if trial != kept:
            task.discard_weights(trial)
    task.ledger.record(replace(kept, share=0.25, rows=300))
    return tunery.ensemble(run_copy), kept


def test_the_leaderboard_and_the_report_say_how_far_it_went(shortened, cli):
    run, trial = shortened
    marked = [(it["trial"], it["share"], it["rows"]) for it in run.trials() if not it["whole"]]
    assert marked == [(trial.number, 0.25, 300)]
    for shown in (cli("leaderboard", run.path).out, render(run.folder)):
        assert "25% of its schedule, on a sample of 300 rows" in shown


def test_its_recipe_trains_what_was_trained(shortened, planned):
    run, trial = shortened
    (recipe,) = YAML(typ="safe").load(run.recipes())["recipes"]
    assert (recipe["epochs"], recipe["rows"]) == (trial.config["epochs"] / 4, 300)
    assert planned(recipes=[recipe]).space.recipes[0].rows == 300


def test_a_trial_that_was_cut_off_shows_the_time_that_it_ran(tmp_path):
    ledger = Ledger(tmp_path / "ledger.jsonl")
    ledger.record(Trial("task", 0, "probe", None, {}, 0, started_at=10.0))
    ledger.mark_interrupted(clock=150.0)
    assert [(trial.state, trial.seconds) for trial in ledger.trials()] == [("interrupted", 140)]
