"""The one interface that every model family meets."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tunery_trainables.config import Config, Workload
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import Example
from tunery_trainables.plugins import import_object, modules_of
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.base import Problem

FAMILIES = "tunery_trainables.families"

State = dict[str, np.ndarray]
Space = dict[str, Any]
"""Parameter to domain: a list of choices, or {"low": ..., "high": ..., "log": ...}."""


class Progress(NamedTuple):
    """A state of a fit that is worth keeping."""

    fraction: float  # of the fit's own schedule
    predictions: np.ndarray  # for the validation rows
    loss: float | None = None  # mean training loss since the last report
    share: float = 1.0  # of the planned schedule, once the deadline has shortened it


class Cost(NamedTuple):
    """Rough seconds per row. The search corrects them by what it measures."""

    train: float
    predict: float


class Family(ABC):
    """A kind of model. An instance is one model, to be fitted or restored."""

    Config: ClassVar[type[Config]] = Config
    pretrained: ClassVar[bool] = False  # is given a backbone
    reads_only: ClassVar[bool] = False  # never trains its backbone, and so needs little memory
    seeded: ClassVar[bool] = False  # another seed gives another model
    anytime: ClassVar[bool] = False  # shortens its schedule to meet the deadline
    baseline: ClassVar[bool] = False  # is not meant to learn, so it cannot collapse
    exported: ClassVar[bool] = False  # runs a finished graph, which cannot be trained or compressed further
    max_rows: ClassVar[int | None] = None  # larger training sets are sampled, to bound memory
    resume_from: State | None = None  # set before `fit`, which then goes on from this checkpoint
    start_from: State | None = None  # set before `fit`: an earlier state, from which a network begins a new schedule

    def __init__(
        self,
        problem: Problem,
        config: Mapping[str, Any],
        backbone: Backbone | None = None,
        device: str = "cpu",
    ) -> None:
        self.problem = problem
        self.config: Any = self.Config(**config)
        self.backbone: Any = backbone
        self.device = device

    @classmethod
    def space(cls, workload: Workload) -> Space:
        """What is searched unless the sweep says otherwise."""
        return {}

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        """Known-good configurations, tried before any search."""
        return [{}]

    @classmethod
    def cost(cls, config: Any, workload: Workload) -> Cost:
        return Cost(train=1e-5 * workload.tokens, predict=1e-6 * workload.tokens)

    @classmethod
    def is_tuned_classifier(cls) -> bool:
        """Whether it is one tuned encoder under one linear head, which other tools can run."""
        return False

    @classmethod
    def shortened(cls, config: Any, share: float) -> dict[str, Any]:
        """The parameters under which a whole fit does what this share of one did."""
        return {}

    @classmethod  # noqa: B027
    def check(cls, config: Any, given: Given) -> None:
        """Raise an InputError if these settings cannot work on this task."""

    @classmethod
    def requirements(cls, config: Any) -> list[str]:
        """The optional packages that prediction needs."""
        return []

    @classmethod
    def needs_torch(cls) -> bool:
        """Whether prediction runs on torch."""
        return cls.pretrained

    @abstractmethod
    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        """Train, and yield at each state worth keeping. `deadline` is a reading of `time.monotonic()`."""

    @abstractmethod
    def state(self) -> State:
        """A copy of all that has been learnt so far."""

    def checkpoint(self) -> State | None:
        """At a yield of `fit`: a copy of all that is needed to go on from there, if the family can."""
        return None

    @abstractmethod
    def restore(self, state: State) -> None:
        """Become the model that exported this state."""

    @abstractmethod
    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        """Predictions as `Problem` describes them. A row's result does not depend on the other rows."""


def prefixed(prefix: str, state: State) -> State:
    """So that one state can hold another."""
    return {f"{prefix}.{name}": array for name, array in state.items()}


def unprefixed(prefix: str, state: State) -> State:
    return {name.removeprefix(f"{prefix}."): array for name, array in state.items() if name.startswith(f"{prefix}.")}


@cache
def get_family(name: str) -> type[Family]:
    """The family of the module with this name in `families`, or a user's own by import path."""
    if ":" in name:
        family = import_object(name)
        if not (isinstance(family, type) and issubclass(family, Family)):
            raise InputError(f"{name} is not a model family. Subclass tunery_trainables.family.Family.")
        return family
    if name not in family_names():
        raise unknown("family", name, family_names())
    return import_module(f"{FAMILIES}.{name}").FAMILY


def family_names() -> list[str]:
    return modules_of(FAMILIES)
