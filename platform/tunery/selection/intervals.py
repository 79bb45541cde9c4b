"""95% bounds that resample whole groups, and allow for errors that a small sample happened to miss.

Metrics of decisions use a Bayesian bootstrap with one imaginary group added: all wrong for the lower bound,
all right for the upper. For accuracy on independent rows that is exactly Clopper and Pearson's interval.
Other metrics use a jackknife, on a scale where the score's distribution is about symmetric.
"""

from collections.abc import Callable

import numpy as np

from tunery.selection.metrics import Metric
from tunery.selection.resampling import MOST_CELLS, deal, leave_one_out, standard_error

TAIL = 0.025
FEWEST_DRAWS, MOST_DRAWS = 400, 2000  # the fewest, for thousands of classes, put a bound within 0.15 deviations
DRAWS_PER_BLOCK = 4  # more groups are merged at random, which keeps the variance and bounds the work


def score_bounds(
    metric: Metric, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    if metric.tallied:
        pessimistic, optimistic = _bootstrap(metric, targets, predictions, groups)
        return np.quantile(pessimistic, TAIL), np.quantile(optimistic, 1 - TAIL)
    score, left_out = metric(targets, predictions), _jackknife(metric, targets, predictions, groups)
    forth, back = _symmetric_scale(metric)
    margin = _margin(forth(left_out))
    low, high = back(forth(score) - margin), back(forth(score) + margin)
    if metric.bounds[1] == 1:  # a perfect score has no spread, yet rows of another kind may exist
        missed = _missed_share(metric, targets, groups)
        low, high = min(low, score - missed * abs(score)), max(high, score + missed * (1 - score))
    return low, high


def difference_bounds(
    metric: Metric, targets: np.ndarray, first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """Both models meet the same resamples, so what they share cancels."""
    if metric.tallied:
        first_low, first_high = _bootstrap(metric, targets, first, groups, paired=True)
        second_low, second_high = _bootstrap(metric, targets, second, groups, paired=True)
        return np.quantile(first_low - second_high, TAIL), np.quantile(first_high - second_low, 1 - TAIL)
    scores = metric(targets, first), metric(targets, second)
    margin = _margin(_jackknife(metric, targets, first, groups) - _jackknife(metric, targets, second, groups))
    margin = np.hypot(margin, max(np.abs(scores)) * _missed_share(metric, targets, groups) / 2)
    difference = metric.sign * (scores[0] - scores[1])
    return difference - margin, difference + margin


def _bootstrap(
    metric: Metric, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray, paired: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Resampled scores with the imaginary group wrong, and with it right. The draws depend on groups only."""
    rng = np.random.default_rng(0)
    draws = int(np.clip(MOST_CELLS // metric.problem.width, FEWEST_DRAWS, MOST_DRAWS))
    tallies = metric.tally(targets, predictions, deal(groups, draws // DRAWS_PER_BLOCK, rng))
    resampled = np.tensordot(rng.exponential(size=(draws, len(tallies))), tallies, 1)
    sizes = np.unique(groups, return_counts=True)[1]
    weights = rng.exponential(size=(draws, 1, 1)) * (sizes @ sizes / sizes.sum())  # a typical row's group
    wrong, right = _imaginary_tallies(metric, tallies.sum(axis=0), paired)
    return metric.formula(resampled + weights * wrong), metric.formula(resampled + weights * right)


def _imaginary_tallies(metric: Metric, total: np.ndarray, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """One wrong row and one right row, spread over the classes."""
    _, predicted, actual = total
    classes = predicted + actual > 0
    classes[metric.problem.width :] = False  # an unseen label cannot be got right
    if classes.sum() < 2:
        classes[: metric.problem.width] = True
    rows = classes / classes.sum()
    if metric.name not in ("accuracy", "weighted_f1"):
        # Where classes count equally, rare ones carry the doubt, and each may hide errors of its own.
        rows = classes / np.sqrt(np.maximum(actual, 1))
        # Two models share most of those, so a comparison adds just one row on which they disagree.
        rows /= rows.sum() if paired else np.linalg.norm(rows)
    return np.array([0 * rows, rows, rows]), np.array([rows, rows, rows])


def _jackknife(metric: Metric, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    blocks = deal(
        groups, 50 if len(targets) < 10_000 and predictions.size <= MOST_CELLS else 15, np.random.default_rng(0)
    )
    return metric.on_subsets(targets, predictions, blocks, leave_one_out(blocks))


def _margin(left_out: np.ndarray) -> float:
    from scipy.special import stdtrit  # slow to import, and metrics of decisions do without it

    return stdtrit(len(left_out) - 1, 1 - TAIL) * standard_error(left_out)


def _missed_share(metric: Metric, targets: np.ndarray, groups: np.ndarray) -> float:
    """The largest share of groups of which the sample could well hold none. ROC AUC needs both sides."""
    if metric.name == "roc_auc":
        values, rows = np.unique(targets, return_counts=True)
        groups = groups[targets != values[rows.argmax()]]
    return 1 - TAIL ** (1 / max(len(np.unique(groups)), 1))


def _symmetric_scale(metric: Metric) -> tuple[Callable, Callable]:
    """Fisher's z between two bounds, the logarithm for a loss, and no change for a user's function."""
    low, high = metric.bounds
    if high == 1:
        middle, half = (low + high) / 2, (high - low) / 2
        return (
            lambda score: np.arctanh(np.clip((score - middle) / half, -1 + 1e-6, 1 - 1e-6)),
            lambda z: middle + half * np.tanh(z),
        )
    if low == 0:
        return lambda loss: np.log(np.maximum(loss, 1e-12)), lambda z: np.exp(min(z, np.log(high)))
    return np.asarray, np.asarray
