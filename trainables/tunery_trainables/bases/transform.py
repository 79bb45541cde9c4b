"""A transform stands between the rows and a family. Its parameters can be set or searched for every family."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from tunery_trainables.config import Config, Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, Space, State
from tunery_trainables.plugins import modules_of
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.base import Problem

TRANSFORMS = "tunery_trainables.transforms"


class Transform(Family):
    """A model around another, which changes its rows. Its first parameter is its switch, and off by default."""

    order: ClassVar[int]  # transforms with lower numbers see the rows first

    def __init__(
        self,
        make_inner: Callable[[Problem], Family],
        problem: Problem,
        config: Config,
        unlabelled: Sequence[Example] = (),
    ) -> None:
        self.make_inner, self.problem, self.config, self.unlabelled = make_inner, problem, config, unlabelled
        self.inner = make_inner(problem)

    @classmethod
    def is_on(cls, config: Any) -> bool:
        switch = fields(cls.Config)[0]
        return getattr(config, switch.name) != switch.default

    @classmethod
    def rewrites(cls) -> bool:
        """Whether it changes the texts that are predicted, and not just what is trained on."""
        return (cls.rewrite, cls.rewrite_all) != (Transform.rewrite, Transform.rewrite_all)

    @classmethod
    def needed(cls, given: Given) -> Space:
        """Choices without which nothing can be learnt from these rows. Recipes and grids take the first."""
        return {}

    @classmethod
    def resize(cls, config: Any, workload: Workload) -> Workload:
        """The rows and tokens that the model inside will see, for its cost estimate."""
        return workload

    def rewrite(self, example: Example) -> Example:
        """Applied to every row, in training and in prediction."""
        return example

    def rewrite_all(self, examples: Sequence[Example]) -> list[Example]:
        return [self.rewrite(example) for example in examples]

    def resample(self, train: Sequence[Example], random: np.random.Generator) -> Sequence[Example]:
        """Applied to training rows only, so it may add and remove rows."""
        return train

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        train = self.resample(train, np.random.default_rng(seed))
        return self.fit_inner(self.rewrite_all(train), self.rewrite_all(validation), seed, deadline)

    def fit_inner(self, *arguments: Any) -> Iterator[Progress]:
        self.inner.resume_from, self.inner.start_from = self.resume_from, self.start_from
        return self.inner.fit(*arguments)

    def checkpoint(self) -> State | None:
        return self.inner.checkpoint()

    def state(self) -> State:
        return self.inner.state()

    def restore(self, state: State) -> None:
        self.inner.restore(state)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.inner.predict(self.rewrite_all(examples))


def unwrap(model: Family) -> tuple[list[Transform], Any]:
    """The transforms around a model, the outermost first, and the family inside them."""
    around = []
    while isinstance(model, Transform):
        around.append(model)
        model = model.inner
    return around, model


@cache
def all_transforms() -> list[type[Transform]]:
    found = [import_module(f"{TRANSFORMS}.{name}").TRANSFORM for name in modules_of(TRANSFORMS)]
    return sorted(found, key=lambda transform: transform.order)
