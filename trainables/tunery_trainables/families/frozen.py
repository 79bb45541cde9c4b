"""Embed, encode, predict: a small network over the frozen token vectors of a pretrained model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.config import EncoderConfig
from tunery_trainables.encoders.loading import load_encoder, load_table
from tunery_trainables.encoders.table import TableEncoder
from tunery_trainables.encoders.tokens import Tokens, Truncation, tokenise
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Workload
from tunery_trainables.reading import ReadingConfig, ReadingFamily

CACHE_BYTES = 500e6


@dataclass(frozen=True, kw_only=True)
class FrozenConfig(ReadingConfig):
    embeddings: Literal["contextual", "table"] = "contextual"
    max_length: int = field(default=EncoderConfig.max_length, metadata={"ge": 8})
    truncation: Truncation = EncoderConfig.truncation


class Remembering(nn.Module):
    """Runs a frozen encoder once per training sequence, instead of once per epoch."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.room = encoder, CACHE_BYTES
        self.known: dict[bytes, Tensor] = {}

    def train(self, mode: bool = True) -> Self:
        self.training = mode  # the encoder stays in evaluation mode
        return self

    def forward(self, batch: Batch) -> Tensor:
        if not self.training:
            return self.encoder(batch)
        lengths = batch.lengths.tolist()
        keys = [part.numpy().tobytes() for part in batch.ids.cpu().split(lengths)]
        if all(key in self.known for key in keys):
            return torch.cat([self.known[key] for key in keys])
        vectors = self.encoder(batch)
        if self.room >= vectors.nbytes:
            self.room -= vectors.nbytes
            self.known.update(zip(keys, vectors.split(lengths), strict=True))
        return vectors


class Frozen(ReadingFamily):
    Config = FrozenConfig
    pretrained = True

    @classmethod
    def cost(cls, config: Any, workload: Workload) -> Cost:
        reading = super().cost(config, workload)
        if config.embeddings == "table":
            return reading
        forward = EncoderConfig(max_length=config.max_length).forward_flops(workload)
        fits_cache = 4 * workload.backbone.width * workload.tokens * workload.rows <= CACHE_BYTES
        embedding = forward * (1 if fits_cache else config.epochs) / workload.training_flops
        return Cost(reading.train + embedding, reading.predict + forward / workload.prediction_flops)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return tokenise(self.backbone, examples, self.config.max_length, self.config.truncation, apart=True)

    def embedding(self) -> tuple[nn.Module, int]:
        encoder = (load_table if self.config.embeddings == "table" else load_encoder)(self.backbone)
        if isinstance(encoder, TableEncoder):
            return encoder, encoder.table.embedding_dim
        return Remembering(encoder), self.backbone.width


FAMILY = Frozen
