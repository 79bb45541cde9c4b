"""Labels that training lacks."""

import numpy as np
import pytest
import sklearn.metrics as sk

from tunery.data.prepare import labelled_examples, prepare
from tunery.data.settings import DataSettings, ReadOptions
from tunery.report.classes import Classes
from tunery.report.evaluation import Evaluation
from tunery.selection.estimates import interval
from tunery.selection.metrics import all_scores, get_metric
from tunery_trainables.errors import InputError

LABELS = ["a"] * 20 + ["b"] * 20 + ["x", "X ", "y", "z", "z"]
ANSWERS = ["a"] * 18 + ["b"] * 21 + ["a"] * 6

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def prepared(data, validation=None, test=None, **settings):
    return prepare(DataSettings(**settings), {"data": data, "validation": validation, "test": test})


@pytest.fixture(params=["validation", "test", "evaluated"])
def judged(request, labelled):
    """The problem, examples with LABELS, and predictions of ANSWERS."""
    train, held_out = labelled(["a", "b"] * 20), labelled(LABELS, seed=1)
    if request.param == "evaluated":
        data = prepared(train)
        examples, _ = labelled_examples(held_out, data.columns, data.problem, "label", ReadOptions())
    else:
        data = prepared(train, **{request.param: held_out})
        examples = data.examples(request.param)
    return data.problem, examples, np.array([[0.9, 0.1] if it == "a" else [0.1, 0.9] for it in ANSWERS], np.float32)


def test_each_unseen_label_is_a_class_of_its_own_as_in_scikit_learn(judged):
    problem, examples, predictions = judged
    (targets, groups), truth = problem.truth(examples), [label.strip().lower() for label in LABELS]
    expected = {
        "macro_f1": sk.f1_score(truth, ANSWERS, average="macro"),
        "weighted_f1": sk.f1_score(truth, ANSWERS, average="weighted"),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, ANSWERS),
        "mcc": sk.matthews_corrcoef(truth, ANSWERS),
    }
    scores = all_scores(problem, targets, predictions, problem.default_decision())
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    low, high = interval(get_metric("macro_f1", problem), targets, predictions, groups)
    assert low < expected["macro_f1"] < high <= 2 / 5  # three of the five classes cannot be got right

    shown = Classes(Evaluation(problem, examples, targets, predictions, predictions, predictions.argmax(axis=1)))
    assert np.mean([it.f1 for it in shown.scores()]) == pytest.approx(expected["macro_f1"])
    assert [row.counts for row in shown.confusion(shown.after).rows[2:]] == [[2, 0], [2, 0], [1, 0]]


def lowest_target(targets, predictions):
    return targets.min()


def test_a_users_metric_and_the_loss_know_one_unseen_class(judged):
    import torch

    problem, examples, predictions = judged
    targets = problem.targets(examples)
    assert get_metric(f"{__name__}:lowest_target", problem)(targets, predictions) == -1
    losses = problem.loss(torch.tensor(predictions), torch.tensor(targets))
    assert losses[:40].all() and not losses[40:].any()


def test_classes_that_a_split_by_time_leaves_untrained_stay_apart(labelled):
    table = labelled(["a", "b"] * 48 + ["x", "y", "x", "z"]).assign(day=range(100))
    assert [it.target for it in prepared(table, time="day").examples("test")[-4:]] == [-1, -2, -1, -3]


@pytest.mark.parametrize("split", ["validation", "test"])
@pytest.mark.parametrize(("known", "count"), [(0, "No {} row has"), (1, "Only 1 of the 41 {} rows have")])
def test_held_out_labels_that_are_no_classes_are_refused(labelled, split, known, count):
    held_out = labelled(["0", "1"] * 20 + ["ham"] * known, seed=1)
    with pytest.raises(InputError, match=f"{count.format(split)} a label that training has.*'0', '1'.*'ham', 'spam'"):
        prepared(labelled(["ham", "spam"] * 20), **{split: held_out})


def test_a_split_by_time_that_holds_out_only_new_classes_is_refused(labelled):
    with pytest.raises(InputError, match=r"No validation row.*Leave out --time"):
        prepared(labelled(["a", "b"] * 25 + ["c", "d"] * 25)[:70].assign(day=range(70)), time="day")
