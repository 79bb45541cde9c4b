"""Parameters of every family that runs a pretrained encoder."""

from dataclasses import dataclass, field
from typing import Literal

from tunery_trainables.caching import FIXED_VECTORS
from tunery_trainables.config import Config, Workload
from tunery_trainables.encoders.tokens import Truncation

Pooling = Literal["cls", "mean", "spans"]


@dataclass(frozen=True, kw_only=True)
class LengthConfig(Config):
    max_length: int = field(default=256, metadata={"ge": 8})
    truncation: Truncation = "head_tail"

    def forward_flops(self, workload: Workload) -> float:
        """Per row: a multiplication and an addition for each weight and token."""
        sequences = workload.problem.sequences
        return 2 * workload.backbone.weights_per_token * min(workload.tokens, self.max_length * sequences)


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(LengthConfig):
    pooling: Pooling = "mean"


def frozen_passes(workload: Workload, epochs: float) -> float:
    """How often frozen layers run on a training row: once, if there is room to keep their output."""
    return 1 if 4 * workload.backbone.width * workload.tokens * workload.rows <= FIXED_VECTORS.room else epochs
