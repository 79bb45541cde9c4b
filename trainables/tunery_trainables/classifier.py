"""An encoder under a linear head."""

import numpy as np
import torch
from torch import Tensor, nn

from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.config import Pooling
from tunery_trainables.encoders.inference import infer
from tunery_trainables.features.linear import LinearHead
from tunery_trainables.problems.base import Problem
from tunery_trainables.training.steps.base import Labelled


class Classifier(nn.Module):
    """An encoder whose pooled vector a linear head scores."""

    def __init__(self, encoder: Encoder, pooling: Pooling, spans: int, outputs: int, more_features: int = 0) -> None:
        super().__init__()
        self.encoder, self.pooling, self.spans = encoder, pooling, spans
        self.head = nn.Linear(encoder.pooled_width(pooling, spans) + more_features, outputs)

    def features(self, batch: Batch) -> Tensor:
        return self.encoder.pool(batch, self.pooling, self.spans)

    def forward(self, batch: Batch) -> Tensor:
        features = self.features(batch)
        with torch.autocast(features.device.type, enabled=False):  # bfloat16 scores would tie
            return self.head(features)

    @torch.no_grad()
    def fit_head(self, train: Labelled, weights: np.ndarray, problem: Problem, c: float, deadline: float) -> None:
        """Make the head a probe of the encoder as it is now."""
        features = infer(self.eval().features, train.rows, fast=True)
        features = features.reshape(-1, self.head.in_features)
        probe = LinearHead.fit_dense(features, train.targets, weights, problem, c, deadline)
        self.head.weight.copy_(torch.tensor(probe.weight.T))
        self.head.bias.copy_(torch.tensor(probe.bias))
