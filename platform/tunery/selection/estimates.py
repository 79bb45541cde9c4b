"""How far a score can be believed: intervals, paired comparisons, baselines and slices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tunery.selection.intervals import difference_bounds, score_bounds
from tunery.selection.metrics import Metric
from tunery_trainables.problems.base import Problem

ENOUGH_GROUPS = 50  # below this, an interval on accuracy spans a quarter of the scale


@dataclass(frozen=True)
class Comparison:
    """Two models on the same rows. A positive difference means that the first is better, for losses too."""

    first: float
    second: float
    difference: float
    low: float
    high: float
    too_few: bool = False

    def verdict(self, first_name: str, second_name: str) -> str:
        scores = f"{self.first:.3f} against {self.second:.3f}"
        figures = f"{scores}; gain {self.difference:+.3f}, 95% interval {self.low:+.3f} to {self.high:+.3f}"
        if self.low > 0 or self.high < 0:
            finding = f"{first_name} is {'better' if self.low > 0 else 'worse'} than {second_name} ({figures})"
        elif self.too_few:
            finding = f"There are too few rows to tell {first_name} from {second_name} ({scores})"
        else:
            finding = f"The difference between {first_name} and {second_name} is within noise ({figures})"
        return f"{finding}."


@dataclass(frozen=True)
class Slice:
    value: str
    rows: int
    score: float
    baseline: float  # the score of this slice's own majority class, or of its mean


def interval(metric: Metric, targets: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Where the score on more rows of the same kind lies, with 95% confidence."""
    if _count(groups) < 2:
        return metric.bounds
    low, high = score_bounds(metric, targets, predictions, groups)
    score = metric(targets, predictions)
    return float(max(min(low, score), metric.bounds[0])), float(min(max(high, score), metric.bounds[1]))


def compare(
    metric: Metric, targets: np.ndarray, first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> Comparison:
    scores = metric(targets, first), metric(targets, second)
    difference = metric.sign * (scores[0] - scores[1]) + 0.0  # no negative zero
    span = metric.bounds[1] - metric.bounds[0]
    low, high = difference_bounds(metric, targets, first, second, groups) if _count(groups) > 1 else (-span, span)
    low, high = float(max(min(low, difference), -span)), float(min(max(high, difference), span))
    return Comparison(*scores, difference, low, high, too_few(groups))


def too_few(groups: np.ndarray) -> bool:
    return _count(groups) < ENOUGH_GROUPS


def baseline(problem: Problem, targets: np.ndarray) -> np.ndarray:
    """The same prediction for every row: the class shares, whose argmax is the majority, or the mean."""
    return np.broadcast_to(problem.baseline(targets), (len(targets), problem.width))


def slice_scores(metric: Metric, targets: np.ndarray, predictions: np.ndarray, values: Sequence[str]) -> list[Slice]:
    """One result per distinct value, the largest slice first."""
    rows_of: dict[str, list[int]] = {}
    for row, value in enumerate(values):
        rows_of.setdefault(str(value), []).append(row)
    slices = []
    for value, rows in sorted(rows_of.items(), key=lambda item: (-len(item[1]), item[0])):
        truth = targets[rows]
        score, floor = metric(truth, predictions[rows]), metric(truth, baseline(metric.problem, truth))
        slices.append(Slice(value, len(rows), score, floor))
    return slices


def _count(groups: np.ndarray) -> int:
    return len(np.unique(groups))
