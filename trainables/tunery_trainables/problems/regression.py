"""A number for each row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.identity import Identity
from tunery_trainables.examples import Example
from tunery_trainables.problems.base import Problem

if TYPE_CHECKING:
    from torch import Tensor


class Regression(Problem):
    kind = "number"
    metrics = ("spearman", "pearson", "rmse")
    probabilistic = False
    target_type = float
    baseline_name = "the mean"

    def scale(self, targets: np.ndarray) -> tuple[float, float]:
        return targets.mean(), targets.std() or 1.0

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return np.zeros(len(targets))

    def fold_strata(self, targets: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.quantile(targets, [0.2, 0.4, 0.6, 0.8]), targets)

    def activate(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(-1, 1).astype(np.float32)

    def normalise(self, votes: np.ndarray) -> np.ndarray:
        return self.activate(votes)

    def ideal(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, None]

    def baseline(self, targets: np.ndarray) -> np.ndarray:
        return np.array([targets.sum() / max(len(targets), 1)], np.float32)

    def loss(self, scores: "Tensor", targets: "Tensor", label_smoothing: float = 0.0) -> "Tensor":
        return (scores.float().reshape(-1) - targets.float()).square()

    def linear_loss(self, predictions: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        return ((predictions - ideal) ** 2 / 2).sum(axis=1, dtype=float)

    def default_decision(self) -> Decision:
        return Identity()

    def answers(self, decided: np.ndarray, labels: Sequence[Any]) -> list[Any]:
        return [float(str(number)) for number in decided]  # only the digits that float32 has

    def confidence(self, predictions: np.ndarray) -> np.ndarray:
        """A number comes without any doubt."""
        return np.ones(len(predictions))

    def with_soft_label(self, example: Example, prediction: np.ndarray) -> Example:
        return example._replace(target=float(prediction[0]))

    def made_up_rows(self) -> tuple[np.ndarray, np.ndarray]:
        targets = np.arange(10) + 1.0
        return targets, (targets[:, None] + 1).astype(np.float32)

    def describe(self, inputs: str, targets: np.ndarray) -> list[str]:
        spread = f"{targets.min():.4g} to {targets.max():.4g}, mean {targets.mean():.4g}"
        return [f"Task: regression on {inputs}", f"Target: {spread}"]
