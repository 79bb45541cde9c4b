"""The one interface that every kind of problem meets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tunery_trainables.decisions.base import Decision
from tunery_trainables.examples import Example

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Problem(ABC):
    """What is predicted. A model gives scores, which `activate` makes float32 predictions of shape (rows, width)."""

    kind: ClassVar[str]  # for files and messages; never compared
    metrics: ClassVar[tuple[str, ...]]  # the first is the default
    probabilistic: ClassVar[bool]  # predictions are probabilities, which can be calibrated and voted on
    target_type: ClassVar[type]
    baseline_name: ClassVar[str]

    labels: tuple[str, ...] = ()  # the name of each column of predictions, in the user's spelling

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels that mean the same in every row, and so can be weighted, added or lost."""
        return ()

    @property
    def width(self) -> int:
        return len(self.labels) or 1

    @property
    def outputs(self) -> int:
        """Scores per sequence."""
        return len(self.classes) or 1

    @property
    def sequences(self) -> int:
        """Sequences per row."""
        return self.width // self.outputs

    def is_of_same_kind(self, other: "Problem") -> bool:
        return type(self) is type(other)

    def to_dict(self) -> dict[str, Any]:
        """Fingerprints hash this, so a new key would stop stored runs from resuming."""
        return {"kind": self.kind, "labels": self.labels}

    def targets(self, examples: Sequence[Example]) -> np.ndarray:
        return np.array([example.target for example in examples], dtype=self.target_type)

    def training_targets(self, examples: Sequence[Example]) -> np.ndarray:
        """What a loss aims at: a line of probabilities per row if a teacher gave them, or else the targets."""
        if examples[0].shares:
            return np.array([example.shares for example in examples], dtype=np.float32)
        return self.targets(examples)

    def truth(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        """The targets and the groups: what a score and its interval are computed from."""
        return self.targets(examples), np.array([example.group for example in examples])

    def learnable(self, targets: np.ndarray) -> np.ndarray:
        """Which rows a model can be trained on."""
        return np.ones(len(targets), bool)

    def scale(self, targets: np.ndarray) -> tuple[float, float]:
        """The centre and the spread by which targets are standardised, so that the same rates suit any unit."""
        return 0.0, 1.0

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """A value per row that splits spread evenly. It depends on no other row."""

    def fold_strata(self, targets: np.ndarray) -> np.ndarray:
        """The same for folds, where it may depend on the other rows."""
        return self.strata(targets)

    @abstractmethod
    def activate(self, scores: np.ndarray) -> np.ndarray:
        """Predictions for each row, from the scores of its sequences."""

    @abstractmethod
    def normalise(self, votes: np.ndarray) -> np.ndarray:
        """Predictions for each row, from means of `ideal` predictions."""

    @abstractmethod
    def ideal(self, targets: np.ndarray) -> np.ndarray:
        """The predictions of a model that makes no error."""

    @abstractmethod
    def baseline(self, targets: np.ndarray) -> np.ndarray:
        """The best line of predictions that ignores the text."""

    @abstractmethod
    def loss(self, scores: "Tensor", targets: "Tensor", label_smoothing: float = 0.0) -> "Tensor":
        """One per row, so that class weights and pieces of a batch are summed first and divided once."""

    @abstractmethod
    def linear_loss(self, predictions: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        """One per row, in NumPy. Its gradient in the scores is `predictions - ideal`."""

    @abstractmethod
    def default_decision(self) -> Decision: ...

    @abstractmethod
    def answers(self, decided: np.ndarray, labels: Sequence[Any]) -> list[Any]:
        """What users get for decided targets. `labels` are this problem's, as the user's table had them."""

    @abstractmethod
    def confidence(self, predictions: np.ndarray) -> np.ndarray:
        """How sure the model is of each row, from 0 to 1."""

    @abstractmethod
    def with_soft_label(self, example: Example, prediction: np.ndarray) -> Example:
        """The example, labelled with a teacher's prediction."""

    @abstractmethod
    def made_up_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Some targets and fair predictions, on which to try a user's metric."""

    @abstractmethod
    def describe(self, inputs: str, targets: np.ndarray) -> list[str]:
        """The task and its training targets, a line each. `inputs` says what a row holds."""
