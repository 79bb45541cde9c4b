import math
import shutil
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from optuna.trial import TrialState

import tiny
from tunery.execution.fitting import TrialRequest, TrialRun
from tunery.execution.searcher import SweepSearcher
from tunery.execution.task_search import TaskSearch
from tunery.execution.tuning import task_rows
from tunery.search import admission, costs
from tunery.search.evidence import shipped
from tunery.search.placement import Placement
from tunery.search.planner import Planner, policies_for
from tunery.search.planning import state_of
from tunery.search.stopping import should_prune
from tunery.store.ledger import Point, Trial


def searching(plan):
    planner = Planner(plan.task.name, policies_for(plan.task.settings.sampler, 0, shipped()), 0)
    return SimpleNamespace(task=plan.task, space=plan.space, planner=planner)


def start(search, seconds=math.inf):
    if trial := search.planner.next_trial(state_of(search.task, search.space, seconds)):
        search.task.ledger.record(trial)
    return trial


def end(search, trial, **changes):
    search.task.ledger.record(replace(trial, **changes))


def train(plan, search, trial):
    for report in TrialRun(TrialRequest(trial), task_rows(plan.task, plan.sweep), None, "cpu").updates():
        if report.fit:
            plan.task.save_fit(trial, report.fit)
    end(search, report.trial)
    return report.trial


def test_starts_go_first_and_the_first_fine_tuning_before_the_probe(planned):
    plan = planned()
    search = searching(plan)
    trials = [start(search) for _ in range(len(plan.space.starts) + 1)]
    assert [trial.origin.split()[0] for trial in trials] == ["start"] * 6 + ["search"]
    assert [trial.family for trial in trials[:6]] == ["ngram", "finetune", "probe", *["finetune"] * 3]


@pytest.mark.parametrize("pick", [min, max])
def test_of_two_like_models_the_one_with_the_better_probe_is_tuned_first(pick, planned, tiny_model):
    models = [str(tiny_model(name)) for name in ("bert", "roberta", "xlm-roberta")]
    plan = planned(models=models, families=["probe", "finetune"])
    search = searching(plan)
    first, *probes = [start(search) for _ in range(4)]
    better = pick({trial.backbone for trial in probes} - {first.backbone})
    for trial in probes:
        end(search, trial, state="finished", adjusted_score=0.5 + 0.1 * (trial.backbone == better))
    following = start(search)
    assert (following.family, following.backbone) == ("finetune", better)


@pytest.mark.parametrize("better", ["bert", "roberta"])
def test_once_every_model_is_tuned_the_best_gets_its_other_starts_first(better, planned, tiny_model):
    plan = planned(models=[str(tiny_model(name)) for name in ("bert", "roberta")], families=["finetune"])
    search = searching(plan)
    for trial in [start(search) for _ in range(2)]:
        end(search, trial, state="finished", adjusted_score=0.5 + 0.1 * trial.backbone.startswith(f"tiny-{better}"))
    assert [start(search).backbone.startswith(f"tiny-{better}") for _ in range(6)] == [True] * 3 + [False] * 3


def test_the_last_of_the_budget_repeats_the_best_trial_that_fits(planned):
    plan = planned(families=["finetune"], metric="accuracy")
    search = searching(plan)
    trials = [start(search) for _ in plan.space.starts]
    for trial, adjusted_score, seconds in zip(trials, [0.7, 0.8, 0.9, 0.6], [10, 20, 100, 10], strict=True):
        end(search, trial, state="finished", adjusted_score=adjusted_score, seconds=seconds)
    reseeds = [start(search, seconds) for seconds in (30, 30, 150)]
    assert [trial.config for trial in reseeds] == [trials[n].config for n in (1, 0, 2)]
    assert len({trial.seed for trial in trials + reseeds}) == 7


@pytest.mark.parametrize(
    ("earlier", "seconds", "rows"), [(0, 12, 20_000), (1, 12, None), (1, 62, 100_000), (0, 3, None)]
)
def test_only_an_arms_first_trial_may_be_cut_very_short(earlier, seconds, rows):
    estimate = costs.Estimate(training=100, validation=1, test=1)
    assert admission.rows_for_schedule(estimate, seconds, 100_000, {"epochs": 2}, [curve(0.5)] * earlier) == rows


@pytest.mark.parametrize(("seconds", "rows"), [(12, 20_000), (5, None)])
def test_an_extended_run_on_a_large_file_tunes_again_if_it_reaches_more_rows(seconds, rows):
    estimate, earlier = costs.Estimate(training=100, validation=1, test=1), [replace(curve(0.5), rows=10_000)]
    assert admission.rows_for_schedule(estimate, seconds, 100_000, {"epochs": 2}, earlier) == rows


def test_no_trial_starts_that_cannot_finish(planned):
    plan = planned(families=["finetune"])
    search = searching(plan)
    first = start(search, 10)
    end(search, first, state="finished", adjusted_score=0.5, estimate=1.0, seconds=1000.0, params=None)
    assert start(search, 10) is None
    assert start(search, 1e5)


def test_optuna_hears_the_truth_and_hears_it_again_after_a_resume(planned):
    plan = planned(families=["finetune"])
    search = searching(plan)
    ends = [{"state": state} for state in ("finished", "stopped", "diverged", "collapsed")]
    ends += [{"state": "finished", "share": 0.2}, {"state": "finished", "rows": 250}, {"state": "failed"}]
    trials = [start(search) for _ in ends]
    for trial, changes in zip(trials, ends, strict=True):
        end(search, trial, adjusted_score=0.7, **changes)
    for tpe in (search.planner.policies[-1], searching(plan).planner.policies[-1]):
        next(tpe.propose(state_of(plan.task, plan.space)))
        told = [it for it in tpe.study.trials if it.state != TrialState.FAIL]
        assert [it.state for it in told] == [TrialState.COMPLETE] + [TrialState.PRUNED] * 5
        assert [it.value for it in told] == [0.7, 0.7, None, None, 0.7, 0.7]
        assert [it.last_step for it in told[-2:]] == [2, 5]
        (rate,) = (name for name in told[0].params if name.endswith("learning_rate"))
        assert [it.params[rate] for it in told] == [trial.config["learning_rate"] for trial in trials[:6]]


@pytest.mark.parametrize(("family", "cut"), [("finetune", {"share": 0.3}), ("ngram", {"rows": 100})])
def test_a_shortened_or_sampled_trial_runs_whole_once_there_is_time(family, cut, planned):
    search = searching(planned(families=[family]))
    first = start(search, 100)
    end(search, first, state="finished", adjusted_score=0.5, estimate=1.0, seconds=1000.0, **cut)
    assert start(search, 10) is None
    whole = start(search, 1e6)
    assert (whole.config, whole.rows, whole.number) == (first.config, None, 1)
    end(search, whole, state="finished", adjusted_score=0.6)
    assert start(search, 1e6).config != first.config


def test_a_sample_that_left_time_for_the_starts_is_completed_after_them(planned):
    search = searching(planned(families=["ngram", "finetune"]))
    end(search, start(search, 1000), state="finished", adjusted_score=0.5, rows=100)
    origins = [start(search, 900).origin.split()[0] for _ in search.space.starts]
    assert origins == ["start"] * (len(origins) - 1) + ["completion"]


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_policies_read_no_clock_or_disk_and_repeat_themselves(sampler, planned, monkeypatch):
    plan = planned(sampler=sampler, recipes=[{"name": "own", "family": "ngram"}], families=["ngram", "finetune"])
    empty = state_of(plan.task, plan.space, 1e4)

    def replayed():
        planner, trials = Planner("task", policies_for(sampler, 0, shipped()), 0), []
        while len(trials) < 12 and (trial := planner.next_trial(replace(empty, ledger=trials))):
            trials = [*trials, replace(trial, state="finished", adjusted_score=trial.number % 5 / 10, seconds=1)]
        return trials

    first = replayed()
    shutil.rmtree(plan.run.path)
    monkeypatch.setattr("time.time", lambda: 0.0)
    assert replayed() == first
    assert len(first) > 2


def test_an_interrupted_trial_runs_again_under_its_own_number(planned):
    plan = planned(trials=1)
    first = start(searching(plan))
    plan.run.ledger.mark_interrupted()
    search = searching(plan)
    assert start(search) == first
    assert start(search) is None


def test_a_broken_family_is_given_up(planned):
    plan = planned(families=["finetune"], trials=20)
    search = searching(plan)
    while trial := start(search):
        end(search, trial, state="failed")
    assert len(plan.task.trials()) == 2


def test_fitted_offsets_seed_the_next_class_weights(planned):
    frame = tiny.tickets(2000, noise=0.5)
    plan = planned(frame, families={"ngram": {"loss": "logistic", "c": 0.2}}, metric="accuracy")
    search = searching(plan)
    (arm,) = plan.space.arms.values()
    plan.space.starts = [arm.nearest({"class_weights": {"billing": 1, "delivery": 1, "login": 8}}, "start")]
    skewed = train(plan, search, start(search))
    following = start(search)
    assert following.origin.startswith("offsets")
    assert following.config["class_weights"]["login"] < skewed.config["class_weights"]["login"] / 1.5
    assert train(plan, search, following).score > skewed.score + 0.1


def curve(*adjusted_scores):
    points = [
        Point((n + 1) / len(adjusted_scores), adjusted_score, adjusted_score, None)
        for n, adjusted_score in enumerate(adjusted_scores)
    ]
    return Trial("t", 0, "finetune", None, {}, 0, state="finished", curve=points)


PEERS = [curve(0.78, 0.80), curve(0.60, 0.70, 0.78, 0.82), curve(0.75, 0.81)]


@pytest.mark.parametrize(
    ("fraction", "adjusted_score", "peers", "hopeless"),
    [
        (0.5, 0.60, PEERS, True),
        (0.5, 0.69, PEERS, False),  # behind every peer, but a slow starter gained 0.12 from here
        (0.75, 0.69, PEERS, True),
        (0.1, 0.10, PEERS, False),
        (0.5, 0.10, PEERS[:2], False),
        (0.5, 0.10, [replace(peer, family="ngram") for peer in PEERS], False),
    ],
)
def test_only_hopeless_trials_are_stopped(fraction, adjusted_score, peers, hopeless):
    assert should_prune(curve(adjusted_score), Point(fraction, adjusted_score, adjusted_score, None), peers) == hopeless


def test_dear_trials_widen_their_class_weights_step_by_step(planned):
    plan = planned(families={"finetune": {"epochs": 1}}, trials=12)
    search, moves = searching(plan), []
    known = plan.space.starts[0].config["class_weights"]
    while trial := start(search):
        ratios = [weight / known[label] for label, weight in trial.config["class_weights"].items()]
        moves.append(max(ratios) / min(ratios))
    assert all(move <= 1.02 * 1.5 ** max(1, number) for number, move in enumerate(moves))
    assert max(moves) > 3


def test_a_resumed_grid_keeps_the_settings_that_it_began_with(planned):
    plan = planned(families={"finetune": {"schedule": ["linear", "cosine", "constant"]}}, sampler="grid")
    (arm,) = plan.space.arms.values()
    earlier = arm.grid_point({"learning_rate": 0.5, "frozen": 1.0, "schedule": "linear"})  # another release's start
    first = replace(start(searching(plan)), config=earlier.config, origin=earlier.origin)
    plan.task.ledger.record(replace(first, state="finished"))
    search = searching(plan)
    rest = [trial.config for trial in iter(lambda: start(search), None)]
    assert rest == [earlier.config | {"schedule": schedule} for schedule in ("cosine", "constant")]


def test_a_later_trial_never_gets_a_smaller_sample(planned):
    plan = planned(tiny.tickets(8000), families=["ngram"], near_duplicates=False)
    search = searching(plan)
    first = train(plan, search, start(search))
    end(search, first, estimate=1.0, seconds=1000.0)
    assert first.rows is None
    assert start(search, 400) is None


def test_a_first_trial_that_cannot_fit_the_budget_gets_the_least_time_that_it_needs(planned):
    plan = planned(tiny.tickets(8000), families="finetune", near_duplicates=False)
    slow = Placement(1, 0, None, 1e7, 1e7)
    capacity = SimpleNamespace(placement=slow, slots=lambda _: 1)
    searcher = SweepSearcher({plan.task.name: TaskSearch(plan.task, slow, 0)}, capacity, time.time(), 0, [])
    trial, seconds = searcher._next_trial()
    whole = searcher.searches[plan.task.name].estimate(replace(trial, rows=None)).total
    assert 60 < seconds == trial.allowance < whole
