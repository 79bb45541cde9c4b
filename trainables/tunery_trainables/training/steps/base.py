"""The one interface that every training objective meets."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tunery_trainables.encoders.inference import Rows
from tunery_trainables.problems.base import Problem
from tunery_trainables.training.config import TrainingConfig
from tunery_trainables.training.optimizer import Group
from tunery_trainables.training.weighting import row_weights

SORTED_BATCHES = 16  # rows are sorted by length within this many batches: less padding, still well mixed


class Labelled(NamedTuple):
    rows: Rows
    targets: np.ndarray

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.rows.take(rows), self.targets[rows])


class Step(ABC):
    """Which rows make a batch, and their loss. The loop keeps the schedule, the deadline and checkpoints."""

    divisible: ClassVar[bool] = True  # a batch's loss is the sum of its pieces', so it may be computed in pieces

    def __init__(self, problem: Problem, config: TrainingConfig, train: Labelled) -> None:
        self.problem, self.config, self.train, self.rows = problem, config, train, train.rows
        self.targets = torch.from_numpy(train.targets).to(self.rows.device)
        self.weights = torch.from_numpy(row_weights(config.class_weights, problem, train.targets)).to(self.rows.device)

    @property
    def batches_per_epoch(self) -> int:
        return math.ceil(len(self.rows) / self.config.batch_size)

    def batches(self, seed: int) -> Iterator[np.ndarray]:
        """Shuffled batches of similar length, epoch after epoch."""
        random, size = np.random.default_rng(seed), self.config.batch_size
        while True:
            batches = []
            for pool in _split(random.permutation(len(self.rows)), size * SORTED_BATCHES):
                batches += _split(pool[np.argsort(self.rows.lengths[pool], kind="stable")], size)
            yield from (batches[n] for n in random.permutation(len(batches)))

    @abstractmethod
    def loss(self, network: Any, batch: np.ndarray) -> Tensor:
        """For these rows, as their part of a whole batch's mean."""

    def own_parameters(self) -> list[Group]:
        """Those that are trained beside the network's, and are not kept."""
        return []

    @property
    def rows_before_validation(self) -> int:
        """How many rows `before_validation` runs the network on, for which the loop keeps time back."""
        return 0

    def before_validation(self, network: Any) -> None:  # noqa: B027
        """Make the network ready to predict."""

    def _mean_loss(self, scores: Tensor, batch: np.ndarray) -> Tensor:
        losses = self.problem.loss(scores, self.targets[batch], self.config.label_smoothing)
        return (losses * self.weights[batch]).sum() / self.config.batch_size


def _split(array: np.ndarray, size: int) -> list[np.ndarray]:
    return [array[start : start + size] for start in range(0, len(array), size)]
