"""Fitting a blend's calibration and its decision, each judged on rows that it was not fitted to."""

from collections.abc import Sequence

import numpy as np

from tunery.selection.calibration import calibrate, calibrate_for, can_weigh_classes, make_calibration
from tunery.selection.metrics import Metric, get_metric
from tunery.selection.resampling import Folds, clearly_better
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.calibration import Calibration

BEYOND_CHANCE = 10.0  # nats over all rows; chance gives one parameter 0.5


def cautious_decision(metric: Metric, targets: np.ndarray, calibrated: np.ndarray) -> Decision:
    """For accuracy, the likeliest class is the best answer already."""
    default = metric.problem.default_decision()
    if not metric.reads_decisions or metric.name == "accuracy" or not can_weigh_classes(metric, len(targets)):
        return default
    return default.fit(calibrated, targets, metric)


def fit_decision(metric: Metric, targets: np.ndarray, calibrated: np.ndarray, folds: Folds) -> Decision:
    """The cautious decision, unless a freer one is clearly better."""
    cautious = cautious_decision(metric, targets, calibrated)
    refined = cautious.refine(calibrated, targets, metric) if metric.reads_decisions else cautious
    if refined == cautious:
        return cautious
    held_out = folds.cross_apply(
        lambda rows: cautious.refine(calibrated[rows], targets[rows], metric).scores, calibrated
    )
    results = (folds.jackknife(metric, targets, [scores]) for scores in (held_out, cautious.scores(calibrated)))
    return refined if clearly_better(*results) else cautious


def with_decision_folded_in(calibration: Calibration, decision: Decision) -> Calibration:
    """Offsets under which the likeliest class is the answer: that is how a member votes."""
    if not isinstance(decision, Argmax) or not decision.offsets:
        return calibration
    return make_calibration(calibration.temperature, np.array(decision.offsets) + (calibration.offsets or 0))


def corrections_help(
    metric: Metric, targets: np.ndarray, blend: Blend, members: Sequence[np.ndarray], folds: Folds
) -> bool:
    """Whether the blend's probabilities are truer with its members calibrated.

    A mean of calibrated members is too timid. Its own temperature will mend that, so both sides are given one.
    """
    if all(correction == Calibration() for correction in blend.corrections):
        return False
    plain = blend.uncalibrated()
    corrected = plain(
        [_held_out(metric, targets, *pair, folds) for pair in zip(members, blend.corrections, strict=True)]
    )
    tempered = [calibrate(targets, it, with_offsets=False)(it) for it in (corrected, plain(members))]
    return _nats_gained(metric, targets, *tempered) > 0


def fit_calibration(metric: Metric, targets: np.ndarray, blended: np.ndarray, folds: Folds) -> Calibration:
    calibration = calibrate_for(metric, targets, blended)
    if calibration == Calibration():
        return calibration
    held_out = _held_out(metric, targets, blended, calibration, folds)
    return calibration if _nats_gained(metric, targets, held_out, blended) > 0 else Calibration()


def _held_out(
    metric: Metric, targets: np.ndarray, predictions: np.ndarray, calibration: Calibration, folds: Folds
) -> np.ndarray:
    """Each row calibrated on the other folds. A temperature whose gain is far beyond chance is spared that."""
    if not calibration.offsets:
        tempered = calibration(predictions)
        if calibration == Calibration() or _nats_gained(metric, targets, tempered, predictions) > BEYOND_CHANCE:
            return tempered
    return folds.cross_apply(lambda rows: calibrate_for(metric, targets[rows], predictions[rows]), predictions)


def _nats_gained(metric: Metric, targets: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    log_loss = get_metric("log_loss", metric.problem)
    return len(targets) * (log_loss(targets, second) - log_loss(targets, first))
