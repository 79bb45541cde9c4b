"""The part shared by families that train a small network over frozen token vectors."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from tunery_trainables.bases.neural import NeuralFamily
from tunery_trainables.config import Workload
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Progress, Space, State
from tunery_trainables.reading import ENCODERS, Reader, ReadingConfig

SEGMENTS = "segments"


class ReadingFamily(NeuralFamily):
    """A family that trains a `Reader`. A subclass gives the tokens, each segment apart, and their vectors."""

    @abstractmethod
    def embedding(self) -> tuple[Callable[[Batch], Tensor], int]:
        """A function from a batch to its tokens' vectors, and their width."""

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {
            "encoder": ["bilstm", "attention", "none"],
            "learning_rate": {"low": 1e-4, "high": 5e-3, "log": True},
            "dropout": [0.1, 0.3],
            "epochs": {"low": 4, "high": 20},
        }

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        return [{"encoder": encoder} for encoder in ("none", "bilstm", "attention")]

    @classmethod
    def cost(cls, config: ReadingConfig, workload: Workload) -> Cost:
        width = workload.backbone.width if workload.backbone else 1024
        # Small products run at a fraction of the speed that was measured on large ones.
        weights = 10 * config.hidden * (width + config.hidden) if config.encoder in ENCODERS else 500 * width
        forward = 2 * weights * workload.tokens / workload.prediction_flops
        return Cost(3 * config.epochs * forward, forward)

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        self.segments = len(train[0].sequences()[0])
        return super().fit(train, validation, seed, deadline)

    def build(self) -> nn.Module:
        return Reader(*self.embedding(), self.config, self.segments, self.facts["spans"].item(), self.problem.outputs)

    def state(self) -> State:
        return super().state() | {SEGMENTS: np.array([self.segments])}

    def restore(self, state: State) -> None:
        self.segments = state[SEGMENTS].item()
        super().restore(state)
