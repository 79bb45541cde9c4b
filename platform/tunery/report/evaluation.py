"""The ensemble's predictions on the rows that it is judged on."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tunery.report.importance import equal_groups
from tunery.report.plots import Mark, Plot, Series, diagonal
from tunery.store.task_folder import TaskFolder
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.problems.base import Problem

MOST_MISTAKES = 20
MOST_DOTS = 1000
MOST_GROUPS, ROWS_PER_GROUP = 10, 20


class Mistake(NamedTuple):
    example: Example
    actual: float  # the index of a class or an option, or a number
    predicted: float
    size: float  # the probability of the wrong class, or the distance between the numbers


@dataclass(frozen=True, eq=False)
class Evaluation:
    problem: Problem
    examples: list[Example]
    targets: np.ndarray
    before: np.ndarray  # calibration
    after: np.ndarray
    decided: np.ndarray

    @classmethod
    def of(cls, task: TaskFolder, blend: Blend, decision: Decision) -> Self:
        examples, members = task.judged_rows, task.judged_predictions(task.members())
        problem, predictions = task.data.problem, blend(members)
        return cls(
            problem,
            examples,
            problem.targets(examples),
            blend.uncalibrated()(members),
            predictions,
            decision.decide(predictions),
        )

    def mistakes(self) -> list[Mistake]:
        predicted = self.decided
        if self.problem.probabilistic:
            sizes = self.after[np.arange(len(predicted)), predicted] * (predicted != self.targets)
        else:
            sizes = np.abs(predicted - self.targets)
        return [
            Mistake(self.examples[row], self.targets[row].item(), predicted[row].item(), sizes[row].item())
            for row in np.argsort(-sizes, kind="stable")[:MOST_MISTAKES]
            if sizes[row] > 0
        ]

    def label(self, target: int) -> str:
        """An unseen label goes by its number, as its name is a cell that a page without text must not hold."""
        if target > UNSEEN:
            return self.problem.labels[target]
        return "(unseen class)" if target == UNSEEN else f"(unseen class {-target})"

    def calibration(self) -> Plot:
        stages = [("before calibration", "muted", self.before), ("after calibration", "c0", self.after)]
        if np.array_equal(self.before, self.after):
            stages = [("the model", "c0", self.after)]
        series = []
        for name, style, predictions in stages:
            marks, gap = reliability(self.targets, predictions)
            series.append(Series(f"{name}: off by {gap:.3f} on average", style, "trace", marks))
        low = min(min(mark.x, mark.y) for each in series for mark in each.marks)
        ideal = diagonal("ideal", min(low, 0.9), 1)
        return Plot("probability of the likeliest class", "share that is right", [ideal, *series])

    def scatter(self, each_row: bool) -> Plot:
        """Predicted against true numbers. A row's label is one of its cells, so it can be kept out."""
        predicted = self.after[:, 0].astype(float)
        step = -(-len(predicted) // MOST_DOTS)
        rows = [Mark(*pair) for pair in zip(predicted[::step], self.targets[::step], strict=True)] if each_row else []
        groups = zip(*_group_means(predicted, self.targets), strict=True)
        means = [mean for mean, size in groups if size >= ROWS_PER_GROUP / 2]  # ties can leave a row on its own
        ends = [value for mark in rows + means for value in (mark.x, mark.y)]
        series = [
            Series("rows" if step == 1 else f"one row in {step}", "c0 faint", "dots", rows),
            *([diagonal("ideal", min(ends), max(ends))] if ends else []),
            Series("mean of rows with like predictions", "c1", "trace", means),
        ]
        return Plot("predicted", "true", series)


def reliability(targets: np.ndarray, predictions: np.ndarray) -> tuple[list[Mark], float]:
    """Confidence against accuracy in groups of rows, and the expected calibration error."""
    marks, sizes = _group_means(predictions.max(axis=1), predictions.argmax(axis=1) == targets)
    return marks, float(np.average([abs(mark.x - mark.y) for mark in marks], weights=sizes))


def _group_means(x: np.ndarray, y: np.ndarray) -> tuple[list[Mark], np.ndarray]:
    groups = equal_groups(x, max(1, min(MOST_GROUPS, len(x) // ROWS_PER_GROUP)))
    sizes = np.bincount(groups)
    means = zip(np.bincount(groups, x) / sizes, np.bincount(groups, y) / sizes, sizes, strict=True)
    return [Mark(a, b, f"{size:,} rows: {a:.3f}, {b:.3f}") for a, b, size in means], sizes
