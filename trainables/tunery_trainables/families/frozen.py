"""Embed, encode, predict: a small network over the frozen token vectors of a pretrained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from torch import Tensor, nn

from tunery_trainables.bases.reading import ReadingFamily
from tunery_trainables.config import Workload
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.config import LengthConfig, frozen_passes
from tunery_trainables.encoders.fixed_vectors import FixedPart
from tunery_trainables.encoders.loading import load_encoder, load_table
from tunery_trainables.encoders.table import TableEncoder
from tunery_trainables.encoders.tokens import Tokens, tokenise
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost
from tunery_trainables.reading import ReadingConfig


@dataclass(frozen=True, kw_only=True)
class FrozenConfig(LengthConfig, ReadingConfig):
    embeddings: Literal["contextual", "table"] = "contextual"


class Contextual(nn.Module):
    """A frozen encoder, which runs only for batches that do not bring its output along."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def train(self, mode: bool = True) -> Self:
        return self  # the encoder stays in evaluation mode

    def forward(self, batch: Batch) -> Tensor:
        return self.encoder(batch) if batch.fixed is None else batch.fixed


class Frozen(ReadingFamily):
    Config = FrozenConfig
    pretrained = True
    reads_only = True

    @classmethod
    def cost(cls, config: Any, workload: Workload) -> Cost:
        reading = super().cost(config, workload)
        if config.embeddings == "table":
            return reading
        forward = config.forward_flops(workload)
        embedding = forward * frozen_passes(workload, config.epochs) / workload.training_flops
        return Cost(reading.train + embedding, reading.predict + forward / workload.prediction_flops)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return tokenise(self.backbone, examples, self.config.max_length, self.config.truncation, apart=True)

    def embedding(self) -> tuple[nn.Module, int]:
        encoder = (load_table if self.config.embeddings == "table" else load_encoder)(self.backbone)
        if isinstance(encoder, TableEncoder):
            return encoder, encoder.table.embedding_dim
        return Contextual(encoder), self.backbone.width

    def fixed_part(self) -> FixedPart | None:
        embed = self.network.embed
        return FixedPart(self.backbone, self.backbone.depth, embed) if isinstance(embed, Contextual) else None


FAMILY = Frozen
