"""Decisions counted by class."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tunery.report.evaluation import Evaluation
from tunery.selection.formulas import tally
from tunery_trainables.examples import UNSEEN

LARGEST_MATRIX = 100
MOST_LISTED = 500
MOST_MIX_UPS = 10


class ClassScore(NamedTuple):
    label: str
    hits: int
    predicted: int
    support: int
    predicted_before: int
    target: int

    @property
    def precision(self) -> float | None:
        return self.hits / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.support if self.support else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / rows if (rows := self.predicted + self.support) else None


class ConfusionRow(NamedTuple):
    label: str
    support: int
    counts: list[int]


class Confusion(NamedTuple):
    columns: list[str]
    rows: list[ConfusionRow]  # in the columns' order, and then the unseen classes


class MixUp(NamedTuple):
    actual: int
    predicted: int
    rows: int


class Classes:
    def __init__(self, evaluation: Evaluation) -> None:
        self.label, self.targets, self.width = evaluation.label, evaluation.targets, evaluation.problem.width
        self.before, self.after = evaluation.after.argmax(axis=1), evaluation.decided
        self.listed = min(self.width, MOST_LISTED)
        self.changed = int(np.sum(self.before != self.after))
        # A tally keeps each unseen class where its negative target points as an index.
        self._unseen = np.unique(self.targets[self.targets <= UNSEEN])[::-1].tolist()
        self._hits, self._predicted, self._support = self._tally(self.after)

    def scores(self) -> list[ClassScore]:
        """By F1, the worst first, and unseen classes last. Of very many classes, the worst."""
        hits, predicted, support, before = self._hits, self._predicted, self._support, self._tally(self.before)[1]
        order = sorted(range(self.width), key=self._weakness)[:MOST_LISTED] + self._largest(self._unseen, MOST_LISTED)
        return [ClassScore(self.label(n), hits[n], predicted[n], support[n], before[n], n) for n in order]

    def _weakness(self, n: int) -> tuple[bool, float, int]:
        """Of equals, the larger class costs more. One without rows has no score to speak of."""
        f1 = 2 * self._hits[n] / max(1, self._predicted[n] + self._support[n])
        return not self._support[n], f1, -self._support[n]

    def confusion(self, decisions: np.ndarray) -> Confusion:
        """Of very many classes, those that have the most errors."""
        errors = np.add(self._predicted, self._support) - 2 * np.array(self._hits)
        shown = sorted(np.argsort(-errors[: self.width], kind="stable")[:LARGEST_MATRIX].tolist())
        rows = []
        for n in shown + self._largest(self._unseen, LARGEST_MATRIX):
            counts = np.bincount(decisions[self.targets == n], minlength=self.width)
            rows.append(ConfusionRow(self.label(n), self._support[n], counts[shown].tolist()))
        return Confusion(list(map(self.label, shown)), rows)

    def mix_ups(self) -> list[MixUp]:
        wrong = np.column_stack([self.targets, self.after])[self.targets != self.after]
        pairs, counts = np.unique(wrong, axis=0, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MOST_MIX_UPS]
        return [MixUp(int(pairs[n, 0]), int(pairs[n, 1]), int(counts[n])) for n in commonest]

    def _largest(self, classes: Iterable[int], most: int) -> list[int]:
        return sorted(classes, key=lambda n: -self._support[n])[:most]

    def _tally(self, decisions: np.ndarray) -> list[list[int]]:
        return tally(self.targets, decisions, self.width)[0].astype(int).tolist()
