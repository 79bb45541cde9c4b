"""What every decision must do."""

import json

import numpy as np
import pytest

from selection.samples import NUMBER, classes, model, task
from tunery.selection.metrics import get_metric
from tunery_trainables.decisions.kinds import DECISIONS, load_decision

ROWS = 2000


def with_classes():
    rng, targets = task(0, ROWS, [0.8, 0.15, 0.05])
    return get_metric("balanced_accuracy", classes(3)), targets, model(rng, targets, [0.8, 0.15, 0.05])


def with_numbers():
    targets, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    return get_metric("rmse", NUMBER), targets, (targets + noise)[:, None].astype(np.float32)


CASES = {"argmax": with_classes, "identity": with_numbers}


@pytest.fixture(params=DECISIONS)
def fitted(request):
    metric, targets, predictions = CASES[request.param]()
    cautious = DECISIONS[request.param]().fit(predictions, targets, metric)
    return metric, targets, predictions, cautious, cautious.refine(predictions, targets, metric)


def test_fitting_and_refining_lose_nothing_on_their_rows(fitted):
    metric, targets, predictions, *decisions = fitted
    gains = [metric.gain(targets, scores) for scores in (predictions, *(it.scores(predictions) for it in decisions))]
    assert gains == sorted(gains)


def test_a_metric_reads_the_answers_that_users_get(fitted):
    metric, _, predictions, _, decision = fitted
    read = metric.problem.default_decision().decide(metric.inputs(predictions, decision))
    np.testing.assert_array_equal(decision.decide(predictions), read)


def test_a_row_is_decided_alone_and_after_storing(fitted):
    _, _, predictions, _, decision = fitted
    stored = load_decision(json.loads(json.dumps(decision.to_dict())))
    assert stored == decision
    assert [stored.decide(row[None])[0] for row in predictions[:50]] == decision.decide(predictions)[:50].tolist()
