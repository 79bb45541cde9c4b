"""Judge one trial from its validation predictions."""

import numpy as np

from tunery.selection.formulas import roc_auc
from tunery.selection.metrics import Metric
from tunery.selection.rules import fit_correction
from tunery_trainables.decisions.blend import Rule
from tunery_trainables.examples import UNSEEN, Problem

WIDEST = np.log(100)  # class weights are searched up to 100:1


def adjusted_score(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> float:
    """The score after the model's correction, signed so that higher is better."""
    return adjusted_with_correction(metric, targets, predictions)[0]


def adjusted_with_correction(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> tuple[float, Rule]:
    usable = len(targets) and np.isfinite(predictions).all()
    correction = fit_correction(metric, targets, predictions) if usable else Rule()
    return metric.sign * metric(targets, correction(predictions)), correction


def collapsed(problem: Problem, targets: np.ndarray, predictions: np.ndarray) -> bool:
    """The model learned nothing: constant outputs, or one answer for all rows and no ranking skill."""
    if not np.isfinite(predictions).all():
        return True
    if len(targets) < 2:
        return False
    if (np.ptp(predictions, axis=0) <= 1e-6 * np.abs(predictions).max()).all():
        return True
    if problem.kind == "number" or np.ptp(predictions.argmax(axis=1)):
        return False
    seen = targets != UNSEEN
    rows = np.unique(targets[seen], return_counts=True)[1]
    if len(rows) < 2:  # with one class to predict, one answer is no fault
        return False
    return roc_auc(targets[seen], predictions[seen]) < 0.5 + 2 * _chance_deviation(rows)


def suggested_offsets(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """What to add to the model's own logits, or to its log class weights. Zeros if that would not help."""
    score, correction = adjusted_with_correction(metric, targets, predictions)
    if not correction.offsets:
        return np.zeros(metric.problem.width)
    offsets = np.array(correction.offsets) * correction.temperature
    offsets = (offsets - offsets.mean()) * WIDEST / max(WIDEST, np.ptp(offsets))
    untouched = metric.sign * metric(targets, Rule(correction.temperature)(predictions))
    return offsets if score > untouched else np.zeros_like(offsets)


def _chance_deviation(rows: np.ndarray) -> float:
    """Of ROC AUC for scores that are noise, by Mann and Whitney's variance."""
    variances = (rows.sum() + 1) / (12 * rows * (rows.sum() - rows))
    return np.sqrt(variances.mean() / (len(rows) - 1))
