"""A baseline that ignores the text: the training rows' class shares, or their mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, State


class Majority(Family):
    baseline = True

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        self.answer = self.problem.baseline(self.problem.targets(train))
        yield Progress(1.0, self.predict(validation))

    def state(self) -> State:
        return {"answer": self.answer}

    def restore(self, state: State) -> None:
        self.answer = state["answer"]

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return np.tile(self.answer, (len(examples), 1))


FAMILY = Majority
