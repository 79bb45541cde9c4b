"""For few rows a class: pull each row's vector towards a learnt vector of its class."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tunery_trainables.encoders.inference import infer
from tunery_trainables.encoders.precision import reduced_precision
from tunery_trainables.problems.base import Problem
from tunery_trainables.training.config import TrainingConfig
from tunery_trainables.training.optimizer import Group
from tunery_trainables.training.steps.base import Labelled, Step
from tunery_trainables.training.weighting import sample_each

TEMPERATURE = 0.1
PROTOTYPE_RATE = 1e-3
HEAD_C = 50.0  # the classes lie apart by now, so the head needs little penalty


class Prototypes(Step):
    """Cross-entropy on cosines, which never saturates, so that the encoder goes on learning from few rows.

    The head takes no part. It is fitted to the tuned vectors before each validation.
    """

    def __init__(self, problem: Problem, config: TrainingConfig, train: Labelled, network: Any, each: int) -> None:
        """The prototypes' start and the head read at most `each` rows of a class."""
        super().__init__(problem, config, train)
        rows, stands_for = sample_each(train.targets, each, seed=0)
        weights = stands_for * self.weights.cpu().numpy()[rows]
        self.sample, self.sample_weights = train.take(rows), weights / weights.mean()
        vectors = F.normalize(torch.from_numpy(infer(network.eval().features, self.sample.rows, fast=True)))
        members = torch.from_numpy(problem.ideal(self.sample.targets)).float()
        self.prototypes = nn.Parameter(F.normalize(members.T @ vectors).to(self.rows.device))

    def loss(self, network: Any, batch: np.ndarray) -> Tensor:
        with reduced_precision(self.rows.device):
            vectors = network.features(self.rows.batch(batch))
        return self._mean_loss(F.normalize(vectors) @ F.normalize(self.prototypes, eps=1e-3).T / TEMPERATURE, batch)

    def own_parameters(self) -> list[Group]:
        return [Group([self.prototypes], PROTOTYPE_RATE, 0.0)]

    @property
    def rows_before_validation(self) -> int:
        return len(self.sample.rows)

    def before_validation(self, network: Any) -> None:
        network.fit_head(self.sample, self.sample_weights, self.problem, HEAD_C, math.inf)
