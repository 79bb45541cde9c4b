import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tiny
from tunery.search.default_models import default_models
from tunery.search.evidence import FILE, Entry, Evidence, RecordedSet, Shape, shipped
from tunery.search.hardware import Hardware
from tunery.search.placement import Placement
from tunery.search.planner import Planner
from tunery.search.planning import state_of
from tunery.search.policies.portfolio import Portfolio
from tunery.search.replay import replay
from tunery.sweep import Sweep

NEAR, FAR = Shape(3, 2.5, 0.6, 2, 0), Shape(3, 0.8, 2.3, 2, 0)


def test_sets_of_like_shape_count_most():
    entries = {name: Entry("ngram") for name in ("a", "b")}
    sets = [RecordedSet(NEAR, True, {"a": 0.7, "b": 0.8}), RecordedSet(FAR, True, {"a": 0.95, "b": 0.9})]
    near, far = (Evidence(entries, sets, {}).expected(shape) for shape in (NEAR, FAR))
    assert near["b"] > near["a"] and far["a"] > far["b"]


def test_an_entry_is_not_judged_by_how_hard_its_sets_were():
    entries = {name: Entry("ngram") for name in ("common", "on easy", "on hard")}
    scores = [{"common": 0.95, "on easy": 0.9}, {"common": 0.5, "on hard": 0.6}]
    expected = Evidence(entries, [RecordedSet(NEAR, True, it) for it in scores], {}).expected(NEAR)
    assert sorted(expected, key=expected.get) == ["on easy", "common", "on hard"]


@pytest.fixture
def played(planned, tiny_model, tiny_backbone):
    """The epochs of the trials that a portfolio runs in the time of so many epochs. More of them score higher."""
    model = str(tiny_model())
    entries = {str(n): Entry("finetune", model, {"epochs": n, "frozen": 0.0}) for n in (2, 4, 8)} | {
        "0": Entry("ngram")
    }
    sets = [RecordedSet(NEAR, True, {name: 0.5 + int(name) / 20 for name in entries})]
    evidence = Evidence(entries, sets, {model: tiny_backbone()})

    def play(epochs, workers=1, **settings):
        plan = planned(**settings)
        state = state_of(plan.task, plan.space)
        tuning = next(start for start in plan.space.starts if start.arm.family == "finetune")
        seconds = state.formula(tuning._replace(config={"epochs": epochs})).total

        def outcome(trial, state):
            return replace(trial, state="finished", seconds=min(state.seconds, state.formula(state.again(trial)).total))

        trials = replay(Planner("", [Portfolio(evidence)], 0), replace(state, seconds=seconds), workers, outcome)
        assert all(trial.usable and trial.ended_at <= seconds + 1e-9 for trial in trials)
        return [trial.config.get("epochs", 0) for trial in trials]

    return play


def test_the_cheapest_goes_first_and_then_the_best_that_fits(played):
    assert played(7) == [0, 4]
    assert played(25) == [0, 8, 4, 2]
    assert played(100) == [0, 2, 8, 4]  # now two epochs cost next to nothing
    assert played(7, workers=2)[:3] == [0, 4, 2]


def test_a_budget_too_short_for_any_whole_fine_tuning_goes_to_part_of_the_quickest(played):
    assert played(1.8, workers=2) == [0, 2]


def test_entries_obey_a_narrowed_space(played):
    assert played(100, families={"finetune": {"epochs": [1, 3]}}) == [1, 3]


@pytest.mark.parametrize("rows", range(500, 600, 20))
def test_an_entry_that_changes_nothing_is_the_first_start_and_so_runs_once(planned, rows):
    space = planned(tiny.tickets(rows), families="ngram", near_duplicates=False).space
    (arm,) = space.arms.values()
    assert space.point_of(Entry("ngram"), arm).config == space.first_start(arm).config


def test_a_model_without_evidence_leaves_the_search_to_the_starts(played, tiny_model):
    assert played(100, models=[str(tiny_model(name)) for name in ("bert", "roberta")]) == []


def test_default_models_grow_with_the_budget_and_follow_the_language(planned):
    def names(frame, node, seconds):
        placement = Placement.on(Hardware([node]), Sweep())
        task = planned(frame, families=["ngram", "probe", "finetune"]).task
        return [name.partition("/")[2] for name in default_models(task, shipped(), placement, 2, seconds)]

    english, laptop = tiny.tickets(3000), {"CPU": 2, "memory": 16e9}
    assert names(english, laptop, 15) == ["all-MiniLM-L6-v2"]
    assert set(names(english, laptop | {"GPU": 1}, 600)) >= {"all-mpnet-base-v2", "roberta-base", "roberta-large"}
    german = english.assign(text="ich bin nicht sehr " + english.text)
    assert names(german, laptop, 15) == ["paraphrase-multilingual-MiniLM-L12-v2"]


def test_the_shipped_portfolio_is_what_the_records_give():
    script = "import json, records; print(json.dumps(records.portfolio(records.recorded_tasks())))"
    folder = Path(__file__).parents[2] / "benchmarks/portfolio"
    fitted, stored = (
        json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=folder)),
        json.loads(FILE.read_text()),
    )
    assert (fitted["models"], fitted["entries"]) == (stored["models"], stored["entries"])
    for ours, theirs in zip(fitted["sets"], stored["sets"], strict=True):
        assert ours["shape"] == pytest.approx(theirs["shape"])
        assert ours["scores"] == pytest.approx(theirs["scores"], abs=0.005)
