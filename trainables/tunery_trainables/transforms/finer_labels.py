"""Train on the finer classes of a training-only column, and add their probabilities up for prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.family import Progress, State
from tunery_trainables.preconditions import Given, extra
from tunery_trainables.problems.classification import Classification

PARENTS = "finer_labels.parents"


@dataclass(frozen=True, kw_only=True)
class FinerLabelsConfig(Config):
    finer_labels: str | None = None


class FinerLabels(Transform):
    Config = FinerLabelsConfig
    order = 90

    @classmethod
    def check(cls, config: FinerLabelsConfig, given: Given) -> None:
        given.require_classes("finer_labels")
        given.require_extra("finer_labels", str(config.finer_labels))
        values = {extra(row, str(config.finer_labels)) for row in given.train}
        if len(values) > max(20, len(given.train) / 4):
            raise InputError(f"Column {config.finer_labels!r} has too many values for finer_labels. Name another.")

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        kinds = sorted(set(map(self._kind, train)))
        self._refine(np.array([parent for parent, _ in kinds]))
        numbers = {kind: number for number, kind in enumerate(kinds)}

        def relabelled(rows: Sequence[Example]) -> list[Example]:
            return [row._replace(target=numbers.get(self._kind(row), UNSEEN)) for row in rows]

        for progress in self.fit_inner(relabelled(train), relabelled(validation), seed, deadline):
            yield progress._replace(predictions=self._collapsed(progress.predictions))

    def state(self) -> State:
        return self.inner.state() | {PARENTS: self.parents}

    def restore(self, state: State) -> None:
        self._refine(state[PARENTS])
        self.inner.restore({name: array for name, array in state.items() if name != PARENTS})

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self._collapsed(self.inner.predict(examples))

    def _kind(self, row: Example) -> tuple[Any, str]:
        return row.target, extra(row, self.config.finer_labels).casefold()

    def _refine(self, parents: np.ndarray) -> None:
        """Each finer class bears its parent's name, so that class weights given by label still apply."""
        self.parents = parents
        self.inner = self.make_inner(Classification(tuple(self.problem.labels[parent] for parent in parents)))

    def _collapsed(self, predictions: np.ndarray) -> np.ndarray:
        return predictions @ np.eye(self.problem.width, dtype=np.float32)[self.parents]


TRANSFORM = FinerLabels
