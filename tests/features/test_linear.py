"""The linear head on dense features."""

import math
import tracemalloc

import numpy as np
import pytest

from tunery_trainables.features import linear
from tunery_trainables.features.linear import LinearHead
from tunery_trainables.problems.classification import Classification


def clusters(classes, rows):
    """Noise is strong in a few directions, so that the nearest mean is a poor guess."""
    random, targets = np.random.default_rng(0), np.arange(rows) % classes
    noise = random.normal(size=(rows, 48)) * np.where(np.arange(48) < 4, 4, 0.4)
    features = (random.normal(size=(classes, 48))[targets] + noise + 3).astype(np.float32)
    return features, targets, np.ones(rows, np.float32), Classification(tuple(map(str, range(classes))))


def test_thousands_of_classes_need_no_table_of_rows_by_classes():
    features, targets, weights, problem = clusters(4000, 16_500)
    tracemalloc.start()
    try:
        head = LinearHead.fit_dense(features[500:], targets[500:], weights[500:], problem, 5.0, math.inf)
        assert tracemalloc.get_traced_memory()[1] < 50e6  # one such table takes 256 MB
    finally:
        tracemalloc.stop()
    assert np.mean(head.predict(features[:500], problem).argmax(axis=1) == targets[:500]) > 0.98


def test_the_discriminant_takes_probabilities_and_absent_classes(monkeypatch):
    monkeypatch.setattr(linear, "MOST_SCORES", 0)
    features, targets, weights, _ = clusters(5, 100)
    problem = Classification(tuple("abcdef"))
    hard, soft = (
        LinearHead.fit_dense(features, it, weights, problem, 5.0, math.inf).predict(features, problem)
        for it in (targets, np.eye(6, dtype=np.float32)[targets])
    )
    np.testing.assert_allclose(hard, soft, atol=1e-4)
    assert hard.argmax(axis=1).tolist() == targets.tolist() and hard[:, 5].max() < 1e-6


@pytest.mark.parametrize(("deadline", "whole"), [(math.inf, True), (-math.inf, False)])
def test_a_head_knows_whether_its_deadline_stopped_it(deadline, whole):
    head = LinearHead.fit_dense(*clusters(5, 100), 5.0, deadline)
    assert head.share > 0 and (head.share == 1) == whole


def test_predictions_do_not_depend_on_how_many_are_made_at_once(monkeypatch):
    features, targets, weights, problem = clusters(5, 100)
    head = LinearHead.fit_dense(features, targets, weights, problem, 5.0, math.inf)
    together = head.predict(features, problem)
    monkeypatch.setattr(linear, "SCORES_AT_ONCE", 35)
    np.testing.assert_allclose(head.predict(features, problem), together, atol=1e-5)
