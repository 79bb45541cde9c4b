import re

import numpy as np
import pandas as pd
import pytest

from trained import edited, made_up, trained
from tunery import PromotionRefused
from tunery.data.settings import ReadOptions
from tunery.pipeline.conclusion import conclude
from tunery.selection.metrics import get_metric
from tunery.tracking import gate
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.model import Model
from tunery_trainables.problems.classification import Classification


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return lambda *arguments, **settings: trained(tmp_path_factory.mktemp("run"), *arguments, **settings).model


def rows(frame, groups=None):
    return gate.Rows(frame, "label", ReadOptions(), groups=groups)


def not_worse(challenger, holder, frame, margin=gate.DEFAULT_MARGIN, groups=None):
    return gate.is_not_worse(challenger, holder, rows(frame, groups), margin)


def test_with_many_classes_and_few_rows_a_copy_and_a_better_model_pass_and_a_worse_one_does_not(model):
    classes = [first + second for first in "abc" for second in "rstuvwxyz"]
    train = made_up(810, classes, noise=0)
    good, test = model(train), made_up(89, classes, seed=1)
    confused = train.text.str.replace("cue(ar|as|at)+", "cue", regex=True)
    poor, groups = model(train.assign(text=confused)), [0] * 20 + list(range(69))
    assert "gain +0.000" in not_worse(good, Model(good.folder), test, groups=groups)
    assert 0.04 < float(re.search(r"gain (\S+),", not_worse(good, poor, test, groups=groups))[1]) < 0.12
    with pytest.raises(PromotionRefused, match="worse"):
        not_worse(poor, good, test, groups=groups)


def test_the_margin_bounds_the_doubt_and_the_measured_loss():
    metric, targets = get_metric("accuracy", Classification(("a", "b"))), np.arange(100) % 2

    def judge(challengers_errors, margin):
        wrong = np.isin(np.arange(100), challengers_errors), np.arange(100) < 5
        return gate.judge(metric, targets, *(np.eye(2)[targets ^ each] for each in wrong), np.arange(100), margin)

    assert "gain +0.000" in judge(range(5, 10), 0.1)
    assert "gain -0.030" in judge(range(5, 13), 0.2)
    with pytest.raises(PromotionRefused, match="may be worse by over the margin"):
        judge(range(5, 10), 0.05)
    with pytest.raises(PromotionRefused, match=r"scores over 0\.024 worse"):
        judge(range(5, 13), 0.12)


@pytest.mark.parametrize("metric", ["macro_f1", "log_loss"])
def test_a_class_may_be_added_but_not_lost(model, metric):
    two, three = (model(made_up(600, classes, noise=0), metric=metric) for classes in ("bc", "abc"))
    test = made_up(90, "abc", seed=1, noise=0)
    evidence = not_worse(three, two, test)
    assert evidence.startswith("On 60 rows") and evidence.endswith("adds 'a'.")
    with pytest.raises(PromotionRefused, match="loses 'a'"):
        not_worse(two, three, test)
    with pytest.raises(PromotionRefused, match="loses 'c' and adds 'a'"):
        not_worse(model(made_up(100, "ab")), two, test)


def test_an_added_class_may_not_take_the_rows_of_the_others(model):
    two, greedy = (model(made_up(600, classes, noise=0)) for classes in ("bc", "abc"))
    greedy.decision = Argmax((30.0, 0.0, 0.0))
    with pytest.raises(PromotionRefused, match=r"adds 'a'\. The challenger is worse\. On all 90 rows"):
        not_worse(greedy, two, made_up(90, "abc", seed=1, noise=0))


def test_near_duplicates_of_either_models_rows_are_left_out(model):
    old, new = made_up(200, seed=1, noise=0), made_up(200, seed=2, noise=0)
    holder, challenger = model(old, test_share=0), model(new, test_share=0)
    test = pd.concat([edited(old), edited(new), made_up(50, seed=3)])
    assert not_worse(challenger, holder, test).startswith("On 50 rows")


def test_a_test_file_that_resembles_training_rows_counts_only_if_both_runs_held_it_out(model):
    train = made_up(200, noise=0)
    test = edited(train[:60])
    challenger = model(train, test)
    assert not_worse(challenger, model(train, test), test).startswith("On 60 rows")
    with pytest.raises(PromotionRefused, match="Too few clean rows: only 0 of 60"):
        not_worse(challenger, model(made_up(200, seed=1)), test)


def test_without_test_labels_the_luckiest_of_many_guessers_is_not_promoted(tmp_path):
    run = trained(tmp_path, made_up(700, noise=1), test_share=0, method="best", metric="accuracy").folder
    task, rng = run.task(), np.random.default_rng(0)
    (trial,), rows = task.trials(), np.arange(len(task.selection_rows))
    for _ in range(100):
        guesses = rng.dirichlet([1, 1], len(rows)).astype(np.float32)
        task.adopt(trial, task, lambda fit, guesses=guesses: fit._replace(validation=guesses))
    conclude(run, task)
    assert task.outcome()["against_majority"]["first"] == task.outcome()["validation"]
    with pytest.raises(PromotionRefused, match="majority class"):
        gate.beats_majority(Model(task.model), None)


def test_an_in_sample_comparison_that_a_model_has_stored_promotes_nothing(model):
    first = model(made_up(600), test_share=0)
    assert "better than the majority class" in gate.beats_majority(first, None)
    outcome = first.manifest["outcome"]
    outcome["validation"] = outcome["against_majority"]["second"] + 0.01  # as format 1 could have it
    with pytest.raises(PromotionRefused, match="within noise"):
        gate.beats_majority(first, None)
    outcome["compression"] = {}
    with pytest.raises(PromotionRefused, match="rows that chose its teacher"):
        gate.beats_majority(first, None)


def test_rows_of_a_group_that_the_holder_has_seen_are_left_out(model):
    holder = model(made_up(200, noise=0).assign(who=np.arange(200) // 5), group="who", text="text", test_share=0)
    test = made_up(70, seed=2).assign(who=np.arange(70))
    assert not_worse(model(made_up(200, seed=1, noise=0)), holder, test).startswith("On 30 rows")


def test_a_grouped_model_is_judged_by_groups_or_not_at_all(model):
    grouped = model(made_up(200, noise=0).assign(who=np.arange(200) // 5), group="who", text="text", test_share=0)
    fresh = made_up(60, seed=2)
    with pytest.raises(PromotionRefused, match="lack the column 'who'"):
        gate.beats_majority(grouped, rows(fresh))
    assert len({row.group for row in rows(fresh.assign(who=100 + np.arange(60) // 6)).examples(grouped)}) == 10
