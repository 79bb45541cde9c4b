"""A transform stands between the rows and a family. Its parameters can be set or searched for every family."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar

import numpy as np

from tunery_trainables import transforms
from tunery_trainables.examples import Example
from tunery_trainables.family import Config, Family, Progress, State, Workload


class Transform(Family):
    """Wraps a model and is a model. It is left out while all its parameters have their defaults."""

    order: ClassVar[int]  # transforms with lower numbers see the rows first

    def __init__(self, inner: Family, config: Config) -> None:
        self.inner, self.problem, self.config = inner, inner.problem, config

    @classmethod
    def resize(cls, config: Any, workload: Workload) -> Workload:
        """The rows and tokens that the model inside will see, for its cost estimate."""
        return workload

    def rewrite(self, example: Example) -> Example:
        """Applied to every row, in training and in prediction."""
        return example

    def resample(self, train: Sequence[Example], random: np.random.Generator) -> Sequence[Example]:
        """Applied to training rows only, so it may add and remove rows."""
        return train

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        train = self.resample(train, np.random.default_rng(seed))
        return self.inner.fit(self._rewritten(train), self._rewritten(validation), seed, deadline)

    def state(self) -> State:
        return self.inner.state()

    def restore(self, state: State) -> None:
        self.inner.restore(state)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.inner.predict(self._rewritten(examples))

    def _rewritten(self, examples: Sequence[Example]) -> list[Example]:
        return [self.rewrite(example) for example in examples]


@cache
def all_transforms() -> list[type[Transform]]:
    names = [f"{transforms.__name__}.{module.name}" for module in iter_modules(transforms.__path__)]
    found: list[Any] = [import_module(name).TRANSFORM for name in names]
    return sorted(found, key=lambda transform: transform.order)
