"""Encode and predict: the trained part of a model whose embeddings stay frozen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from tunery_trainables.encoders.batch import Batch
from tunery_trainables.training.config import TrainingConfig

HEADS = 4


@dataclass(frozen=True, kw_only=True)
class ReadingConfig(TrainingConfig):
    encoder: Literal["bilstm", "attention", "none"] = "bilstm"
    hidden: int = field(default=256, metadata={"ge": 2, "multiple_of": 2})
    dropout: float = field(default=0.1, metadata={"ge": 0, "le": 0.9})
    learning_rate: float = field(default=1e-3, metadata={"gt": 0})
    batch_size: int = field(default=32, metadata={"ge": 1})
    epochs: float = field(default=10, metadata={"gt": 0})


def compared(first: Tensor, second: Tensor) -> Tensor:
    """Two vectors, how they differ and where they agree: four times their width."""
    return torch.cat([first, second, (first - second).abs(), first * second], dim=1)


class BiLSTM(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, hidden // 2, batch_first=True, bidirectional=True)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        packed = pack_padded_sequence(batch.pad(vectors), batch.lengths.cpu(), batch_first=True, enforce_sorted=False)
        return batch.pack(pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0])


class SelfAttention(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.project, self.norm = nn.Linear(width, hidden), nn.LayerNorm(hidden)
        self.attention = nn.MultiheadAttention(hidden, math.gcd(hidden, HEADS), batch_first=True)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        x = batch.pad(self.project(vectors))
        attended, _ = self.attention(x, x, x, key_padding_mask=~batch.real, need_weights=False)
        return self.norm(batch.pack(x + attended))


ENCODERS = {"bilstm": BiLSTM, "attention": SelfAttention}


class Reader(nn.Module):
    """A network that reads each text apart: the first one's spans or mean, and the second one's mean."""

    def __init__(
        self,
        embed: Callable[[Batch], Tensor],
        width: int,
        config: ReadingConfig,
        segments: int,
        spans: int,
        outputs: int,
    ) -> None:
        super().__init__()
        self.embed, self.segments, self.spans = embed, segments, spans
        self.dropout = nn.Dropout(config.dropout)
        self.encode = ENCODERS[config.encoder](width, config.hidden) if config.encoder in ENCODERS else None
        width, parts = config.hidden if self.encode else width, max(spans, 1) + segments - 1
        first = nn.Linear(width * (4 if parts == 2 else parts), config.hidden)
        self.head = nn.Sequential(first, nn.ReLU(), self.dropout, nn.Linear(config.hidden, outputs))

    def forward(self, batch: Batch) -> Tensor:
        return self.read(self.embed(batch), batch)

    def read(self, vectors: Tensor, batch: Batch) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):  # too small a network to gain from bfloat16
            # Embeddings differ widely in length. At one scale, one learning rate suits them all.
            vectors = self.dropout(F.rms_norm(vectors.float(), vectors.shape[1:]))
            encoded = self.encode(vectors, batch) if self.encode else vectors
            means = batch.means(encoded, self.spans).view(-1, self.segments, 1 + self.spans, encoded.shape[1])
            parts = [*means[:, 0, bool(self.spans) :].unbind(1), *means[:, 1:, 0].unbind(1)]
            return self.head(compared(*parts) if len(parts) == 2 else torch.cat(parts, dim=1))
