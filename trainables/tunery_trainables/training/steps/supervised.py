"""The problem's own loss, on the network's scores."""

from typing import Any

import numpy as np
from torch import Tensor

from tunery_trainables.encoders.precision import reduced_precision
from tunery_trainables.training.steps.base import Step


class Supervised(Step):
    def loss(self, network: Any, batch: np.ndarray) -> Tensor:
        with reduced_precision(self.rows.device):
            scores = network(self.rows.batch(batch))
        return self._mean_loss(scores, batch)
