"""Train once, label the unlabelled rows that the model is sure of, and train afresh with them added."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Progress
from tunery_trainables.preconditions import Given

COST = 2.5  # in plain fits: the second one has more rows


@dataclass(frozen=True, kw_only=True)
class PseudoLabelsConfig(Config):
    pseudo_labels: bool = False
    pseudo_confidence: float = field(default=0.9, metadata={"ge": 0, "le": 1})


class PseudoLabels(Transform):
    Config = PseudoLabelsConfig
    order = 0

    @classmethod
    def check(cls, config: PseudoLabelsConfig, given: Given) -> None:
        if not given.has_unlabelled:
            raise InputError("pseudo_labels has no rows to label. Name a file as `unlabelled`, or remove it.")

    @classmethod
    def resize(cls, config: PseudoLabelsConfig, workload: Workload) -> Workload:
        return workload._replace(rows=round(workload.rows * COST))

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        now = time.monotonic()
        # The first model is not reported: the better of two would flatter this trial beside the others.
        *_, last = self.inner.fit(train, validation, seed, now + (deadline - now) / COST)
        added = self._confident_rows()
        if not added:
            yield last
            return
        self.inner = self.make_inner(self.problem)
        yield from self.inner.fit([*train, *added], validation, seed, deadline)

    def checkpoint(self) -> None:
        """None: going on would also take the first model's labels."""

    def _confident_rows(self) -> list[Example]:
        if not self.unlabelled:
            return []
        predictions = self.inner.predict(self.unlabelled)
        targets = self.problem.default_decision().decide(predictions).tolist()
        confident = np.flatnonzero(self.problem.confidence(predictions) >= self.config.pseudo_confidence)
        return [self.unlabelled[row]._replace(target=targets[row]) for row in confident.tolist()]


TRANSFORM = PseudoLabels
