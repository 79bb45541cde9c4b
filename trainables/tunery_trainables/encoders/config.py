"""Parameters of every family that runs a pretrained encoder."""

from dataclasses import dataclass, field

from tunery_trainables.encoders.batch import Pooling
from tunery_trainables.encoders.tokens import Truncation
from tunery_trainables.family import Config, Workload


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(Config):
    pooling: Pooling = "mean"
    max_length: int = field(default=256, metadata={"ge": 8})
    truncation: Truncation = "head_tail"

    def forward_flops(self, workload: Workload) -> float:
        """Per row: a multiplication and an addition for each weight and token."""
        sequences = workload.problem.width // workload.problem.outputs
        return 2 * workload.backbone.weights_per_token * min(workload.tokens, self.max_length * sequences)
