"""Up to the limit of classes, work and memory stay in proportion to the predictions."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from selection.samples import classes
from tunery.pipeline.reserves import _seconds_to_conclude
from tunery.report.classes import Classes
from tunery.report.evaluation import Evaluation
from tunery.selection.calibration import calibrate
from tunery.selection.choose import select
from tunery.selection.estimates import baseline, compare, interval
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score
from tunery_trainables.decisions.calibration import softmax


def models(count, rows, width, signal=4.0, confidence=1.0, bias=0.0):
    """Targets, and calibrated models with errors of their own, until a confidence or a bias is given."""
    rng = np.random.default_rng(0)
    targets, found = rng.integers(0, width, rows), []
    for _ in range(count):
        seen = rng.standard_normal((rows, width), np.float32)
        seen[np.arange(rows), targets] += signal
        found.append(softmax(confidence * (signal * seen + np.float32(bias))))
    return targets, found


def peak_megabytes(call, *arguments):
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_nothing_is_as_large_as_classes_by_classes():
    targets, (predictions,) = models(1, 300, 4000)  # 5 MB, where such a matrix has 128
    metric, groups = get_metric("macro_f1", classes(4000)), np.arange(300)
    assert peak_megabytes(adjusted_score, metric, targets, predictions) < 60
    assert peak_megabytes(select, [predictions], targets, groups, metric) < 100
    assert peak_megabytes(interval, metric, targets, predictions, groups) < 200
    assert peak_megabytes(compare, metric, targets, predictions, baseline(metric.problem, targets), groups) < 200


def test_an_ensemble_chosen_on_a_sample_of_rows_is_calibrated_and_scored_on_all():
    targets, found = models(2, 1000, 2000, signal=3.5, confidence=0.3)
    useless = found[0][::-1]
    metric = get_metric("accuracy", classes(2000))
    selection = select([useless, *found], targets, np.arange(1000), metric)
    assert sorted(selection.members[:2]) == [1, 2]
    assert selection.validation == metric(targets, selection.held_out)
    assert selection.validation > selection.best_single_validation + 0.1
    assert selection.best_single_validation == pytest.approx(metric(targets, found[0]), abs=0.04)
    alone = selection.best_single_blend([found[selection.best_single - 1]])
    assert alone.max(axis=1).mean() == pytest.approx(selection.best_single_validation, abs=0.05)


def test_offsets_solved_one_by_one_recover_a_known_bias():
    bias = np.random.default_rng(1).normal(size=150)
    targets, (predictions,) = models(1, 6000, 150, signal=2, confidence=0.5, bias=bias)
    calibration = calibrate(targets, predictions, with_offsets=True)
    assert calibration.temperature == pytest.approx(0.5, rel=0.05)
    assert np.std(calibration.offsets + bias) < 0.25


@pytest.mark.parametrize(("rows", "width"), [(3000, 1000), (5000, 10_000)])
def test_most_of_a_short_budget_is_left_for_training(rows, width):
    data = SimpleNamespace(problem=classes(width), frames={"test": range(rows)})
    task = SimpleNamespace(selection_rows=range(rows), data=data, plan=SimpleNamespace(backbones={}))
    assert _seconds_to_conclude(task, 60) < 20


def test_the_report_lists_the_largest_classes():
    targets, (predictions,) = models(1, 600, 1000)
    targets[:5] = 999
    scores = Classes(Evaluation(classes(1000), [], targets, predictions, predictions, predictions.argmax(1))).scores()
    assert (len(scores), scores[0].label) == (500, "999")
