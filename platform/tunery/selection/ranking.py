"""Judge one trial from its validation predictions."""

from typing import NamedTuple

import numpy as np

from tunery.selection.calibration import calibrate_for
from tunery.selection.formulas import roc_auc
from tunery.selection.metrics import Metric, get_metric
from tunery.selection.resampling import affordable_rows, clearly_better, leave_one_out, standard_error
from tunery.selection.rules import cautious_decision, with_decision_folded_in
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.calibration import Calibration
from tunery_trainables.examples import UNSEEN
from tunery_trainables.problems.base import Problem

WIDEST = np.log(100)  # class weights are searched up to 100:1
STATE_BLOCKS = 30
LATER_STATE_MARGIN = 0.5  # standard errors; with more, a run that overfits slowly is followed downhill


class Adjustment(NamedTuple):
    """What one model would get if it were served alone, and its signed score with them."""

    score: float
    calibration: Calibration
    decision: Decision


def adjusted_score(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> float:
    """The score once the model is calibrated and decides for the metric, signed so that higher is better."""
    return adjust(metric, targets, predictions).score


def adjust(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> Adjustment:
    if not (len(targets) and np.isfinite(predictions).all()):
        return Adjustment(metric.gain(targets, predictions), Calibration(), metric.problem.default_decision())
    calibration, decision = _fit(metric, targets, predictions)
    return Adjustment(metric.gain(targets, _inputs(metric, predictions, calibration, decision)), calibration, decision)


def adjusted_inputs(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """What the adjusted score is computed from."""
    return _inputs(metric, predictions, *_fit(metric, targets, predictions))


def keeps_new_state(
    metric: Metric, targets: np.ndarray, best_predictions: np.ndarray, new_predictions: np.ndarray
) -> bool:
    """Whether a fit's latest state replaces its best so far. Both have finite predictions.

    The metric decides where it is clear. On few rows it seldom is, and the calibrated log-loss, which is far
    steadier, decides. A near tie goes to the state that has trained longer.
    """
    if len(targets) < 2:
        return True
    states = [(it, *_fit(metric, targets, it)) for it in (best_predictions, new_predictions)]
    best, new = (_jackknife(metric, targets, _inputs(metric, *state)) for state in states)
    if clearly_better(best, new):
        return False
    if clearly_better(new, best):
        return True
    if metric.problem.probabilistic:
        log_loss, rows = get_metric("log_loss", metric.problem), affordable_rows(*new_predictions.shape)
        best, new = (_jackknife(log_loss, targets[rows], calibration(it[rows])) for it, calibration, _ in states)
    gains = new - best
    return bool(gains.mean() >= -LATER_STATE_MARGIN * standard_error(gains))


def _fit(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> tuple[Calibration, Decision]:
    rows = affordable_rows(*predictions.shape)
    targets, predictions = targets[rows], predictions[rows]
    calibration = calibrate_for(metric, targets, predictions)
    return calibration, cautious_decision(metric, targets, calibration(predictions))


def _inputs(metric: Metric, predictions: np.ndarray, calibration: Calibration, decision: Decision) -> np.ndarray:
    if metric.tallied and not calibration.offsets and decision == metric.problem.default_decision():
        return predictions  # a temperature alone changes no answer
    return metric.inputs(calibration(predictions), decision)


def _jackknife(metric: Metric, targets: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The signed score with each block of rows left out."""
    if not metric.tallied:
        rows = affordable_rows(*inputs.shape)
        targets, inputs = targets[rows], inputs[rows]
    blocks = np.arange(len(targets)) % STATE_BLOCKS
    return metric.sign * metric.on_subsets(targets, inputs, blocks, leave_one_out(blocks))


def collapsed(problem: Problem, targets: np.ndarray, predictions: np.ndarray) -> bool:
    """The model learned nothing: constant outputs, or one answer for all rows and no ranking skill."""
    if not np.isfinite(predictions).all():
        return True
    if len(targets) < 2:
        return False
    if (np.ptp(predictions, axis=0) <= 1e-6 * np.abs(predictions).max()).all():
        return True
    if not problem.probabilistic or np.ptp(predictions.argmax(axis=1)):
        return False
    seen = targets > UNSEEN
    rows = np.unique(targets[seen], return_counts=True)[1]
    if len(rows) < 2:  # with one class to predict, one answer is no fault
        return False
    return roc_auc(targets[seen], predictions[seen]) < 0.5 + 2 * _chance_deviation(rows)


def suggested_offsets(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """What to add to the model's own logits, or to its log class weights. Zeros if that would not help."""
    score, calibration, decision = adjust(metric, targets, predictions)
    correction = with_decision_folded_in(calibration, decision)
    if not correction.offsets:
        return np.zeros(metric.problem.width)
    offsets = np.array(correction.offsets) * correction.temperature
    offsets = (offsets - offsets.mean()) * WIDEST / max(WIDEST, np.ptp(offsets))
    untouched = metric.gain(targets, Calibration(correction.temperature)(predictions))
    return offsets if score > untouched else np.zeros_like(offsets)


def _chance_deviation(rows: np.ndarray) -> float:
    """Of ROC AUC for scores that are noise, by Mann and Whitney's variance."""
    variances = (rows.sum() + 1) / (12 * rows * (rows.sum() - rows))
    return np.sqrt(variances.mean() / (len(rows) - 1))
