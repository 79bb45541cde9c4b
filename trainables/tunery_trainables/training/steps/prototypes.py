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

TEMPERATURE = 0.1
PROTOTYPE_RATE = 1e-3
HEAD_C = 50.0  # the classes lie apart by now, so the head needs little penalty


class Prototypes(Step):
    """Cross-entropy on cosines, which never saturates, so that the encoder goes on learning from few rows.

    The head takes no part. It is fitted to the tuned vectors before each validation.
    """

    def __init__(self, problem: Problem, config: TrainingConfig, train: Labelled, network: Any) -> None:
        super().__init__(problem, config, train)
        vectors = F.normalize(torch.from_numpy(infer(network.eval().features, train.rows, fast=True)))
        members = torch.from_numpy(problem.ideal(train.targets)).float()
        self.prototypes = nn.Parameter(F.normalize(members.T @ vectors).to(self.rows.device))

    def loss(self, network: Any, batch: np.ndarray) -> Tensor:
        with reduced_precision(self.rows.device):
            vectors = network.features(self.rows.batch(batch))
        return self._mean_loss(F.normalize(vectors) @ F.normalize(self.prototypes, eps=1e-3).T / TEMPERATURE, batch)

    def own_parameters(self) -> list[Group]:
        return [Group([self.prototypes], PROTOTYPE_RATE, 0.0)]

    def before_validation(self, network: Any) -> None:
        network.fit_head(self.train, self.weights.cpu().numpy(), self.problem, HEAD_C, math.inf)
