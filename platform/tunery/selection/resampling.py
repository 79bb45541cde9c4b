"""Blocks of whole groups, and the folds and jackknives that are built from them."""

from collections.abc import Callable, Iterable

import numpy as np

from tunery.selection.metrics import Metric

FOLDS = 5
CLEAR = 2.0  # standard errors by which something must win to replace the default
MOST_CELLS = 1_000_000  # rows times classes, in anything that is fitted again and again


def affordable_rows(rows: int, width: int) -> np.ndarray | slice:
    """An index of all rows or, if they hold too many cells, of a sample that is the same every time."""
    if rows * width <= MOST_CELLS:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(rows, MOST_CELLS // width, replace=False))


def deal(groups: np.ndarray, count: int, rng: np.random.Generator, strata: np.ndarray | None = None) -> np.ndarray:
    """Each row's block, of at most `count`. With `strata`, blocks get like sizes and like targets."""
    _, first, inverse, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    order = rng.permutation(len(first))
    if strata is not None:
        order = order[np.lexsort((strata[first][order], np.log2(sizes).astype(int)[order]))]
    return (np.argsort(order) % count)[inverse]


def deal_for_validation(groups: np.ndarray, count: int, rng: np.random.Generator, targets: np.ndarray) -> np.ndarray:
    """Stratified blocks. A single group cannot be kept whole, so its rows are dealt one by one."""
    return deal(groups if np.ptp(groups) else np.arange(len(groups)), count, rng, targets)


def leave_one_out(blocks: np.ndarray) -> np.ndarray:
    return ~np.eye(blocks.max() + 1, dtype=bool)


def standard_error(left_out: np.ndarray) -> float:
    """From the values that a statistic takes with each block left out in turn."""
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))


def clearly_better(first: np.ndarray, second: np.ndarray) -> bool:
    """For two results of `Folds.jackknife`."""
    gains = first - second
    return bool(gains.mean() > CLEAR * standard_error(gains) + 1e-9)


class Folds:
    """Repeated cross-validation: the rows are dealt into blocks once, and the blocks into folds anew."""

    def __init__(self, targets: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> None:
        self.blocks = deal_for_validation(groups, 3 * FOLDS, rng, targets)
        count = self.blocks.max() + 1
        self.per_repeat = min(FOLDS, count)
        folds = [rng.permutation(count) % FOLDS for _ in range(2)]
        self.training = np.array([of != fold for of in folds for fold in range(self.per_repeat)])
        """A mask over the blocks for each fold of each repeat."""

    def cross_apply(
        self, fit: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]], predictions: np.ndarray
    ) -> np.ndarray:
        """Each row under the function that was fitted to the other folds of the first repeat."""
        result = np.empty_like(predictions)
        for rows in self.training[: self.per_repeat, self.blocks]:
            result[~rows] = fit(rows)(predictions[~rows])
        return result

    def jackknife(self, metric: Metric, targets: np.ndarray, repeats: Iterable[np.ndarray]) -> np.ndarray:
        """The signed score with each block left out, averaged over the repeats' predictions."""
        subsets = leave_one_out(self.blocks)
        scores = [metric.on_subsets(targets, predictions, self.blocks, subsets) for predictions in repeats]
        return metric.sign * np.mean(scores, axis=0)
