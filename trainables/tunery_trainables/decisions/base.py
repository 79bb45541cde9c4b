"""The one interface that every decision meets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np


class Objective(Protocol):
    """A metric as a decision sees it: higher is better."""

    def gain(self, targets: np.ndarray, scores: np.ndarray) -> float: ...

    def expected_gain(self, targets: np.ndarray, scores: np.ndarray, probabilities: np.ndarray) -> float:
        """The gain if the probabilities are true. Where it can, it reads no target, and so cannot overfit them."""


@dataclass(frozen=True)
class Decision(ABC):
    """The last step of a model: from calibrated predictions to an answer for each row."""

    name: ClassVar[str]  # in a model's file

    def fit(self, predictions: np.ndarray, targets: np.ndarray, objective: Objective) -> Self:
        """The decision that suits the objective, with so few parameters that it needs no held-out rows."""
        return self

    def refine(self, predictions: np.ndarray, targets: np.ndarray, objective: Objective) -> Self:
        """A freer one, if there are rows enough. It is kept only if it wins on rows that it was not fitted to."""
        return self

    def scores(self, predictions: np.ndarray) -> np.ndarray:
        """What a metric of answers reads: predictions for which the default decision answers as this one does."""
        return predictions

    @abstractmethod
    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """A target for each row."""

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name} | asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{key: tuple(it) if isinstance(it, list) else it for key, it in stored.items() if key != "name"})
