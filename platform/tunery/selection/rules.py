"""Decision rules: where the boundaries between classes should lie for the metric."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tunery.selection.calibration import calibrate, calibrate_for, make_rule
from tunery.selection.metrics import Metric, get_metric
from tunery.selection.resampling import Folds, clearly_better
from tunery_trainables.decisions.blend import Blend, Rule, to_logits

SHIFTS = (0.0, 0.25, 0.5, 0.75, 1.0)  # exponents on the class shares: 0 suits accuracy, 1 balanced accuracy
MOVES = (-0.25, 0.25, -0.5, 0.5, -1.0, 1.0, -2.0, 2.0)  # of one free offset; the smaller wins a tie
ROWS_PER_OFFSET = 400  # with fewer, free offsets follow the noise


def fit_correction(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> Rule:
    """Calibrate one model, then favour the rare classes as much as the metric rewards."""
    rule = calibrate_for(metric, targets, predictions)
    if not metric.reads_decisions or metric.name == "accuracy":
        return rule
    shift = _prior_shift(metric, targets, rule(predictions))
    return make_rule(rule.temperature, shift + (rule.offsets or 0))


def corrections_help(
    metric: Metric, targets: np.ndarray, blend: Blend, members: Sequence[np.ndarray], folds: Folds
) -> bool:
    """Whether the blend does better with its members' corrections, on rows that they were not fitted to."""
    if all(correction == Rule() for correction in blend.corrections):
        return False

    def cross_corrected(member: np.ndarray) -> np.ndarray:
        return folds.cross_apply(lambda rows: fit_correction(metric, targets[rows], member[rows]), member)

    plain, log_loss = blend.without_rule(), get_metric("log_loss", metric.problem)
    corrected, raw = plain([cross_corrected(member) for member in members]), plain(members)
    # Temperatures alone hardly change a decision, so log-loss judges them.
    judge = metric if any(correction.offsets for correction in blend.corrections) else log_loss
    return judge.sign * (judge(targets, corrected) - judge(targets, raw)) > 0


def fit_rule(metric: Metric, targets: np.ndarray, blended: np.ndarray, folds: Folds) -> Rule:
    """A temperature and free offsets for a blend, each only if it helps on rows that it was not fitted to."""
    if metric.problem.kind == "number":
        return Rule()
    rule = calibrate(targets, blended, with_offsets=False)
    if rule != Rule() and not _temperature_helps(metric, targets, blended, folds):
        rule = Rule()
    if metric.reads_decisions and len(targets) >= ROWS_PER_OFFSET * metric.problem.width:
        tempered = rule(blended)
        shifted = folds.cross_apply(lambda rows: _free_offsets(metric, targets[rows], tempered[rows]), tempered)
        if clearly_better(*(folds.jackknife(metric, targets, [each]) for each in (shifted, tempered))):
            rule = replace(rule, offsets=_free_offsets(metric, targets, tempered).offsets)
    return rule


def _temperature_helps(metric: Metric, targets: np.ndarray, blended: np.ndarray, folds: Folds) -> bool:
    """A temperature changes no decision, so log-loss judges it."""
    tempered = folds.cross_apply(lambda rows: calibrate(targets[rows], blended[rows], False), blended)
    log_loss = get_metric("log_loss", metric.problem)
    return log_loss(targets, tempered) < log_loss(targets, blended)


def _prior_shift(metric: Metric, targets: np.ndarray, calibrated: np.ndarray) -> np.ndarray:
    """Offsets that divide by a power of the class shares: one number, however many classes there are."""
    shares = calibrated.mean(axis=0, dtype=np.float64) + 1 / len(calibrated)
    rarity = np.log(shares).mean() - np.log(shares)
    if metric.tallied:
        scores = metric.formula(np.array([_expected_tally(calibrated, power * rarity) for power in SHIFTS]))
    else:
        scores = [metric(targets, make_rule(1, power * rarity)(calibrated)) for power in SHIFTS]
    gains = metric.sign * np.array(scores)
    return SHIFTS[np.argmax(gains >= gains.max() - 5e-4)] * rarity  # the least shift that is about as good


def _expected_tally(calibrated: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The tally if the probabilities are true. It reads no target, so it cannot overfit them."""
    rows, width = calibrated.shape
    decisions = (calibrated * np.exp(offsets, dtype=np.float32)).argmax(axis=1)
    hits = np.bincount(decisions, calibrated[np.arange(rows), decisions], width)
    return np.array([hits, np.bincount(decisions, minlength=width), np.ones(rows, np.float32) @ calibrated])


def _free_offsets(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> Rule:
    """One pass of coordinate ascent on the metric itself."""
    logits, offsets = to_logits(predictions), np.zeros(metric.problem.width, dtype=np.float32)

    def score(offsets: np.ndarray) -> float:
        # A tally reads only the argmax, which spares the softmax.
        shifted = logits + offsets if metric.tallied else make_rule(1, offsets)(predictions)
        return metric.sign * metric(targets, shifted)

    for direction in np.eye(len(offsets), dtype=np.float32)[len(offsets) == 2 :]:  # two share one threshold
        offsets = max((offsets + move * direction for move in (0.0, *MOVES)), key=score)
    return make_rule(1, offsets)
