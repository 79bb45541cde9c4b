"""The arithmetic of the built-in metrics.

Metrics of decisions read a tally, an array (..., 3, columns) of hits, predicted rows and actual rows per
class. Tallies add up, so thousands of resamples cost one matrix product. The classes' columns are
followed by one for each unseen label, which is never predicted, at its negative target as an index.
"""

import numpy as np

from tunery_trainables.examples import UNSEEN

EPSILON = float(np.finfo(np.float32).eps)  # where scikit-learn clips float32 probabilities


def tally(targets: np.ndarray, decisions: np.ndarray, width: int, blocks: np.ndarray | int = 0) -> np.ndarray:
    """One tally per block of rows: (blocks, 3, columns)."""
    columns, count = width - int(targets.min(initial=UNSEEN)), int(np.max(blocks, initial=0)) + 1
    predicted = blocks * columns + decisions
    actual = blocks * columns + targets % columns
    cells = [np.bincount(predicted, targets == decisions, count * columns)]
    cells += [np.bincount(rows, minlength=count * columns) for rows in (predicted, actual)]
    return np.array(cells).reshape(3, count, columns).swapaxes(0, 1)


def expected_tally(probabilities: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The tally if the probabilities are true."""
    rows, width = probabilities.shape
    hits = np.bincount(decisions, probabilities[np.arange(rows), decisions], width)
    return np.array([hits, np.bincount(decisions, minlength=width), np.ones(rows, np.float32) @ probabilities])


def accuracy(tallies: np.ndarray) -> np.ndarray:
    hits, _, actual = _parts(tallies)
    return _ratio(hits.sum(-1), actual.sum(-1))


def balanced_accuracy(tallies: np.ndarray) -> np.ndarray:
    hits, _, actual = _parts(tallies)
    return _weighted_mean(_ratio(hits, actual), actual > 0)


def macro_f1(tallies: np.ndarray) -> np.ndarray:
    hits, predicted, actual = _parts(tallies)
    return _weighted_mean(_ratio(2 * hits, predicted + actual), predicted + actual > 0)


def weighted_f1(tallies: np.ndarray) -> np.ndarray:
    hits, predicted, actual = _parts(tallies)
    return _weighted_mean(_ratio(2 * hits, predicted + actual), actual)


def f1(tallies: np.ndarray, positive: int) -> np.ndarray:
    hits, _, actual = _parts(tallies)
    errors = actual.sum(-1) - hits.sum(-1)
    return _ratio(2 * hits[..., positive], 2 * hits[..., positive] + errors)


def mcc(tallies: np.ndarray) -> np.ndarray:
    hits, predicted, actual = _parts(tallies)
    rows = actual.sum(-1)
    spread = (rows**2 - (predicted**2).sum(-1)) * (rows**2 - (actual**2).sum(-1))
    return _ratio(hits.sum(-1) * rows - (predicted * actual).sum(-1), np.sqrt(np.maximum(spread, 0)))


def roc_auc(targets: np.ndarray, predictions: np.ndarray) -> float:
    """One against the rest, averaged over the classes that have rows. An unseen row loses all its pairs."""
    seen = targets > UNSEEN
    targets, predictions = targets[seen], predictions[seen]
    present = np.flatnonzero(np.bincount(targets))
    if len(present) < 2:
        return 0.5 * seen.mean()
    scored = [1] if predictions.shape[1] == 2 else present
    return np.mean([_area(predictions[:, label], targets == label) for label in scored]) * seen.mean()


def log_loss(targets: np.ndarray, predictions: np.ndarray) -> float:
    return log_losses(targets, predictions).mean()


def log_losses(targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    given = np.where(targets > UNSEEN, predictions[np.arange(len(targets)), np.maximum(targets, 0)], 0)
    return -np.log(given.astype(np.float64).clip(EPSILON, 1 - EPSILON))


def pearson(targets: np.ndarray, predictions: np.ndarray) -> float:
    first, second = targets.astype(np.float64), predictions.ravel().astype(np.float64)
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return np.clip(first @ second / np.sqrt((first @ first) * (second @ second)), -1, 1)


def spearman(targets: np.ndarray, predictions: np.ndarray) -> float:
    return pearson(_ranks(targets), _ranks(predictions.ravel()))


def rmse(targets: np.ndarray, predictions: np.ndarray) -> float:
    return np.sqrt(np.mean((predictions.ravel() - targets) ** 2))


def _area(scores: np.ndarray, positive: np.ndarray) -> float:
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return beaten.mean() / (2 * len(negatives))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[inverse]


def _parts(tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return tallies[..., 0, :], tallies[..., 1, :], tallies[..., 2, :]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.inf)


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _ratio((values * weights).sum(-1), weights.sum(-1))
