"""What problems share whose target is the index of one label."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.problems.base import Problem

if TYPE_CHECKING:
    from torch import Tensor

MOST_SHARES_LISTED = 12


class Categorical(Problem):
    probabilistic = True
    target_type = int
    baseline_name = "the majority class"

    def learnable(self, targets: np.ndarray) -> np.ndarray:
        return targets > UNSEEN

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def activate(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.reshape(-1, self.width).astype(np.float32))

    def normalise(self, votes: np.ndarray) -> np.ndarray:
        votes = votes.reshape(-1, self.width) + 1e-6  # every label of a row may have none
        return (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)

    def ideal(self, targets: np.ndarray) -> np.ndarray:
        return targets if targets.ndim > 1 else targets[:, None] == np.arange(self.width)

    def baseline(self, targets: np.ndarray) -> np.ndarray:
        rows = np.bincount(targets[self.learnable(targets)], minlength=self.width)
        return (rows / rows.sum() if rows.any() else np.full(self.width, 1 / self.width)).astype(np.float32)

    def loss(self, scores: "Tensor", targets: "Tensor", label_smoothing: float = 0.0) -> "Tensor":
        from torch.nn.functional import cross_entropy

        scores = scores.float().reshape(-1, self.width)
        targets = targets.clamp(min=UNSEEN)  # only one index can be ignored
        return cross_entropy(scores, targets, reduction="none", ignore_index=UNSEEN, label_smoothing=label_smoothing)

    def linear_loss(self, predictions: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        return -(ideal * np.log(predictions + 1e-30)).sum(axis=1, dtype=float)

    def default_decision(self) -> Decision:
        return Argmax()

    def answers(self, decided: np.ndarray, labels: Sequence[Any]) -> list[Any]:
        return [labels[index] for index in decided]

    def confidence(self, predictions: np.ndarray) -> np.ndarray:
        return predictions.max(axis=1)

    def with_soft_label(self, example: Example, prediction: np.ndarray) -> Example:
        return example._replace(target=int(prediction.argmax()), shares=tuple(prediction.tolist()))

    def made_up_rows(self) -> tuple[np.ndarray, np.ndarray]:
        targets = np.arange(max(self.width, min(10 * self.width, 1000))) % self.width
        return targets, (self.ideal(targets) + np.float32(1)) / (self.width + 1)

    def _shares(self, targets: np.ndarray) -> str:
        shares = np.bincount(targets.astype(int), minlength=self.width) / len(targets)
        listed = [f"{self.labels[index]} {shares[index]:.1%}" for index in np.argsort(-shares, kind="stable")]
        if len(listed) > MOST_SHARES_LISTED:
            listed[8:-2] = ["..."]
        return ", ".join(listed)
