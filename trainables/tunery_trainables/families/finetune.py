"""A pretrained encoder, fine-tuned under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.batch import Batch, Pooling
from tunery_trainables.encoders.config import EncoderConfig
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.tokens import Tokens, tokenise
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Space, Workload
from tunery_trainables.neural import NeuralFamily
from tunery_trainables.training import TrainingConfig

STEP_SECONDS = 0.005  # Python and kernel launches, whatever the model


@dataclass(frozen=True, kw_only=True)
class FinetuneConfig(TrainingConfig, EncoderConfig):
    frozen: float = field(default=0.0, metadata={"ge": 0, "le": 1})  # the share of layers, from the bottom
    dropout: float = field(default=0.1, metadata={"ge": 0, "le": 0.9})


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, pooling: Pooling, spans: int, outputs: int) -> None:
        super().__init__()
        self.encoder, self.pooling, self.spans = encoder, pooling, spans
        self.head = nn.Linear(encoder.pooled_width(pooling, spans), outputs)

    def forward(self, batch: Batch) -> Tensor:
        features = self.encoder.pool(batch, self.pooling, self.spans)
        with torch.autocast(features.device.type, enabled=False):  # bfloat16 scores would tie
            return self.head(features)


def typical_rate(backbone: Backbone) -> float:
    """Wider and deeper models need lower rates: 2e-4 for MiniLM-L6, 3.5e-5 for base size, 1.4e-5 for large."""
    return float(f"{min(1e-3, 2e-4 * (384 / backbone.width) ** 2 * (6 / backbone.depth) ** 0.5):.2g}")


def typical_epochs(rows: int) -> int:
    """Two, or as many as give a small file about 120 steps."""
    return max(2, min(10, round(2000 / rows)))


class Finetune(NeuralFamily):
    Config = FinetuneConfig
    pretrained = True

    @classmethod
    def space(cls, workload: Workload) -> Space:
        rate, epochs = typical_rate(workload.backbone), typical_epochs(workload.rows)
        return {
            "learning_rate": {"low": rate / 4, "high": rate * 2.5, "log": True},
            "batch_size": [16, 32],
            "epochs": {"low": epochs // 2, "high": 2 * epochs + 1},
            "pooling": ["spans" if workload.spans else "mean", "cls"],
            "frozen": [0.0, 0.25, 0.5],
        }

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        rate, epochs = typical_rate(workload.backbone), typical_epochs(workload.rows)
        return [
            {"learning_rate": rate * 1.5, "epochs": epochs, "frozen": 0.5},
            {"learning_rate": rate, "epochs": epochs},
            {"learning_rate": rate, "epochs": 2 * epochs, "batch_size": 32, "pooling": "cls"},
        ]

    @classmethod
    def cost(cls, config: FinetuneConfig, workload: Workload) -> Cost:
        forward = config.forward_flops(workload)
        passes = config.epochs * (1 + 2 * (1 - config.frozen))  # the backward pass costs two forward ones
        overhead = STEP_SECONDS * config.epochs / config.batch_size
        return Cost(forward * passes / workload.training_flops + overhead, forward / workload.prediction_flops)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return tokenise(self.backbone, examples, self.config.max_length, self.config.truncation)

    def build(self) -> nn.Module:
        return Classifier(self.encoder(), self.config.pooling, self.facts["spans"].item(), self.problem.outputs)

    def encoder(self) -> Encoder:
        encoder = load_encoder(self.backbone, self.config.dropout)
        encoder.unfreeze(round(self.config.frozen * self.backbone.depth), self.facts["vocabulary"])
        return encoder


FAMILY = Finetune
