import numpy as np
import pytest

from selection.samples import NUMBER, classes, model, sure, task
from tunery.selection.calibration import calibrate
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score, collapsed, suggested_offsets
from tunery_trainables.decisions.calibration import Calibration
from tunery_trainables.problems.choice import MultipleChoice

SHARES = [0.6, 0.3, 0.1]
ACCURACY = get_metric("accuracy", classes(3))


@pytest.mark.parametrize("name", ["accuracy", "macro_f1", "balanced_accuracy", "mcc", "log_loss"])
def test_the_adjusted_score_forgives_class_bias_and_over_confidence(name):
    rng, targets = task(0, 1000, SHARES)
    metric = get_metric(name, classes(3))
    good, weaker = model(rng, targets, SHARES, 1.8), model(rng, targets, SHARES, 1.3)
    skewed = Calibration(0.7, (-4, 3, 0))(good)
    assert metric.sign * metric(targets, skewed) < metric.sign * metric(targets, weaker)
    assert adjusted_score(metric, targets, skewed) > adjusted_score(metric, targets, weaker)
    assert adjusted_score(metric, targets, skewed) == pytest.approx(adjusted_score(metric, targets, good), abs=0.02)


def test_the_adjusted_score_does_not_overfit_few_rows_of_many_classes():
    shares, metric, gains = [0.05] * 20, get_metric("macro_f1", classes(20)), []
    for seed in range(20):
        rng, targets = task(seed, 100, shares)
        predictions = model(rng, targets, shares, 2.5)
        gains.append(adjusted_score(metric, targets, predictions) - metric(targets, predictions))
    assert abs(np.mean(gains)) < 0.01


def test_the_adjusted_score_of_a_loss_is_negative_and_a_diverged_model_is_last():
    assert adjusted_score(get_metric("rmse", NUMBER), np.array([1.0, 5.0]), np.array([[3.0], [3.0]])) == -2
    assert adjusted_score(ACCURACY, np.arange(30) % 3, np.full((30, 3), np.nan)) == 0


def test_calibration_recovers_a_known_distortion():
    rng, targets = task(0, 20_000, SHARES)
    rule = calibrate(targets, model(rng, targets, SHARES, bias=[1, 0, -1], confidence=2), with_offsets=True)
    assert rule.temperature == pytest.approx(2, rel=0.03)
    assert rule.offsets == pytest.approx([-1, 0, 1], abs=0.05)


def test_suggested_offsets_undo_the_class_weights():
    rng, targets = task(0, 3000, SHARES)
    skewed = model(rng, targets, SHARES, bias=[-1.5, 0, 1.5])
    assert suggested_offsets(ACCURACY, targets, skewed) == pytest.approx([1.5, 0, -1.5], abs=0.2)
    choices = get_metric(None, MultipleChoice(("a", "b", "c")))
    assert not suggested_offsets(choices, targets, skewed).any()


def test_suggested_offsets_follow_the_metric():
    rng, targets = task(0, 3000, SHARES)
    fair = model(rng, targets, SHARES)
    assert not suggested_offsets(ACCURACY, targets, fair).any()
    offsets = suggested_offsets(get_metric("balanced_accuracy", classes(3)), targets, fair)
    assert offsets == pytest.approx(np.log(SHARES).mean() - np.log(SHARES), abs=0.3)


def test_only_a_model_without_skill_has_collapsed():
    rng, targets = task(0, 300, SHARES)
    biased, noise = (model(rng, targets, SHARES, signal, bias=[12, 0, 0]) for signal in (1, 0.01))
    assert not biased.argmax(axis=1).any()
    assert not collapsed(classes(3), targets, biased)
    assert collapsed(classes(3), targets, Calibration(offsets=(3, 0, 0))(noise))
    assert collapsed(classes(3), targets, sure([1] * 300, 3))
    assert collapsed(NUMBER, np.arange(3.0), np.full((3, 1), 2.0))
    assert not collapsed(NUMBER, np.arange(3.0), np.array([[1.0], [3.0], [2.0]]))
