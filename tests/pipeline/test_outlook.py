"""Whether more budget would help, from ledgers that the real planner has filled."""

import math
import shlex
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tiny
from tunery.common.budget import Budget
from tunery.execution.task_search import TaskSearch
from tunery.pipeline.diagnosis import review
from tunery.pipeline.outlook import assess
from tunery.pipeline.preparation import open_run, read_tasks
from tunery.pipeline.reserves import closing_seconds
from tunery.report.page import render
from tunery.report.progress import Progress
from tunery.search.default_models import default_models
from tunery.search.evidence import shipped
from tunery.search.hardware import Hardware
from tunery.search.placement import Placement
from tunery.store.files import job_inputs
from tunery.store.review import Outlook, outlook_of, save_review
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import Fit
from tunery.sweep import Sweep, load_sweep

START_UP = 5


class Searching:
    """One worker, on which each trial takes as long as the test says."""

    def __init__(self, planned):
        self.run, self.task, self.clock = planned.run, planned.task, START_UP
        self.placement = Placement.on(Hardware([{"CPU": 1, "memory": 16e9}]), planned.sweep)
        self.search = TaskSearch(self.task, self.placement, 0)

    def finish(self, seconds, score=0.8, **changes):
        trial = self.search.next_trial(math.inf)
        trial = replace(trial, state="finished", score=score, adjusted_score=score, seconds=seconds)
        trial = replace(trial, started_at=self.clock, ended_at=self.clock + seconds, **changes)
        formula = self.search.formula(trial)
        trial.estimate = formula._replace(training=formula.training * trial.share).total
        targets = self.task.data.problem.targets(self.task.selection_rows)
        wrong = np.random.default_rng(trial.number).random(len(targets)) > score
        self.task.save_fit(trial, Fit(0, 0, np.arange(len(targets)), np.eye(3)[(targets + wrong) % 3]))
        self.run.ledger.record(trial)
        self.clock += seconds
        return trial

    def outlook(self, budget=None):
        return assess(self.run, self.task, self.placement, Budget(budget or self.clock, time.time() - self.clock))


@pytest.fixture
def searching(planned):
    return lambda **keys: Searching(planned(tiny.tickets(1500), near_duplicates=False, **keys))


def test_a_shortened_trial_is_no_plateau_and_the_suggested_budget_just_fits_it_whole(searching):
    it = searching(families="finetune")
    cut = it.finish(100, share=0.4)
    outlook = it.outlook()
    assert outlook.helps and "40% of its schedule" in outlook.reason
    budget = Sweep(budget=outlook.budget).budget

    def share_with(budget):
        seconds = budget - it.clock - START_UP - closing_seconds(it.run, budget)
        again = it.search.next_trial(seconds)
        assert again.config == cut.config
        return it.search.estimate(again).share_within(seconds)

    assert share_with(budget) == 1 > share_with(budget - 20)


def test_a_slower_machine_gets_a_larger_budget(searching):
    needed = []
    for seconds in (100, 300):
        it = searching(families="finetune")
        it.finish(seconds, share=0.5)
        needed.append(Sweep(budget=it.outlook().budget).budget - it.clock)
    assert needed[1] == pytest.approx(3 * needed[0], rel=0.2)


def test_a_trial_that_was_cut_off_gets_more_time_than_it_had(searching):
    it = searching(families=["ngram", "finetune"])
    while it.search.next_trial(math.inf).family == "ngram":
        it.finish(1)
    it.finish(200, state="interrupted")
    outlook = it.outlook()
    assert "the deadline cut off" in outlook.reason
    assert Sweep(budget=outlook.budget).budget > it.clock + 200


@pytest.mark.parametrize(
    ("keys", "what"),
    [
        ({"families": ["ngram", "finetune"]}, "Fine-tuning"),
        ({"recipes": [{"name": "quick", "family": "ngram"}, {"name": "slow"}]}, "The recipe slow"),
    ],
)
def test_what_did_not_fit_is_a_warning_with_the_same_budget(searching, keys, what):
    it, progress = searching(**keys), Progress(quiet=True)
    it.finish(1)
    review(it.run, it.placement, Budget(it.clock, time.time() - it.clock), progress, cut_short=False)
    budget = outlook_of(it.run, it.task)["budget"]
    assert progress.warnings == [f"{what} did not fit into the time. Resume with --budget {budget}."]


def test_a_family_that_the_count_left_out_asks_for_trials_and_no_budget(searching):
    it = searching(families=["ngram", "finetune"], trials=1)
    it.finish(1)
    outlook = it.outlook(math.inf)
    assert "finetune tiny-bert was never tried" in outlook.reason and outlook.budget is None
    it = searching(families=["ngram", "finetune"], trials=outlook.trials)
    assert [it.finish(1).family for _ in range(outlook.trials)].index("finetune") == outlook.trials - 1


@pytest.mark.parametrize(("late_score", "helps"), [(0.61, False), (0.9, True)])
def test_only_a_late_gain_beyond_noise_speaks_for_more_budget(searching, late_score, helps):
    it = searching(families="ngram")
    for score in (0.6, 0.6, 0.6, 0.6, late_score, 0.6):
        it.finish(10, score)
    outlook = it.outlook()
    assert outlook.helps == helps and f"gained {late_score - 0.6:.3f}" in outlook.reason
    assert not it.outlook(600).helps and "ended early" in it.outlook(600).reason


@pytest.mark.parametrize(
    ("fate", "said"),
    [
        ({"share": 0.3}, "ran out of time"),
        ({"state": "interrupted"}, "ran out of time"),
        ({"state": "failed"}, "failed"),
    ],
)
def test_late_trials_that_were_cut_or_failed_are_no_plateau(searching, fate, said):
    it = searching(families="finetune")
    trials = [it.finish(10, score) for score in (0.8, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7)]
    assert not it.outlook().helps
    for trial in trials[5:]:
        it.run.ledger.record(replace(trial, **fate))
    assert it.outlook().helps and f"3 of the last 4 trials {said}" in it.outlook().reason


def test_a_plateau_of_small_default_models_names_the_budget_that_adds_a_larger_one(searching):
    it = searching(families=["ngram", "finetune"])
    for _ in range(10):
        it.finish(4)
    assert not it.outlook().helps  # the sweep names its model

    it.task.settings = it.task.settings.model_copy(update={"models": []})
    outlook = it.outlook()
    assert outlook.helps and "would add a larger model" in outlook.reason

    def names(seconds):
        return [Path(name).name for name in default_models(it.task, shipped(), it.placement, 1, seconds)]

    added = outlook.reason.rpartition(" ")[2].removesuffix(".")
    assert added in names(Sweep(budget=outlook.budget).budget) and added not in names(it.clock)


def test_the_command_resumes_the_run_from_anywhere_and_goes_stale_with_the_ledger(run_copy, monkeypatch):
    run = RunFolder(run_copy)
    assert outlook_of(run, run.task())["reason"] in render(run)
    save_review(run, None, {"tickets": Outlook(True, "More budget may help.", "2m", 20)})
    command = outlook_of(run, run.task())["command"]
    assert command in render(run)
    _, _, file, *flags = shlex.split(command)
    assert flags == ["--budget", "2m", "--trials", "20"]
    monkeypatch.chdir("/")
    sweep = load_sweep(Path(file), {"budget": "2m", "trials": 20})
    assert open_run(Path(sweep.out), sweep, *read_tasks(sweep, {})).id == run.id

    run.ledger.record(replace(run.ledger.trials()[0], number=99))
    assert outlook_of(run, run.task()) is None
    (run_copy / "review.json").write_text("{")
    assert outlook_of(run, run.task()) is None


def test_rows_in_memory_and_a_submitted_sweep_get_the_limits_to_resume_with(searching):
    it = searching(families="ngram")
    save_review(it.run, None, {it.task.name: Outlook(True, "More budget may help.", "2m")})
    assert outlook_of(it.run, it.task)["command"] == f"tunery.run(..., out='{it.run.path}', budget='2m')"
    job_inputs(it.run.path).mkdir()
    save_review(it.run, None, {it.task.name: Outlook(True, "More budget may help.", "2m")})
    assert outlook_of(it.run, it.task)["command"] == f"tunery submit ... --out {it.run.path} --budget 2m"
