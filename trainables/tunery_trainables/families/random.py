"""A baseline that guesses: any class or option alike, or any number in the training rows' range."""

import json
from collections.abc import Iterator, Sequence
from hashlib import shake_128

import numpy as np

from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, State


class Random(Family):
    baseline = True
    seeded = True

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        targets = self.problem.targets(train)
        self.restore({"seed": np.array([seed]), "range": np.array([targets.min(), targets.max()])})
        yield Progress(1.0, self.predict(validation))

    def state(self) -> State:
        return dict(self.facts)

    def restore(self, state: State) -> None:
        self.facts = state

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        # Drawn from a hash of the row, so that it gets the same guess in any batch.
        keys = (json.dumps([self.facts["seed"].item(), row.sequences(), row.spans]).encode() for row in examples)
        digests = b"".join(shake_128(key).digest(4 * self.problem.width) for key in keys)
        draws = (np.frombuffer(digests, "<u4").reshape(-1, self.problem.width) + 0.5) / 2**32
        if self.problem.probabilistic:
            return self.problem.normalise(draws)
        low, high = self.facts["range"]
        return self.problem.normalise(low + draws * (high - low))


FAMILY = Random
