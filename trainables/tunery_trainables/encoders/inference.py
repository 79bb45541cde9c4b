"""Running a network over many rows without training it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.precision import reduced_precision
from tunery_trainables.encoders.tokens import Tokens

CELLS_PER_BATCH = {"cpu": 1024, "cuda": 8192}  # on a CPU, small enough for the cache


@dataclass(frozen=True)
class Rows:
    """Tokens seen by row. A row is one sequence, or several when it has options or is encoded apart."""

    tokens: Tokens
    sequences: np.ndarray  # (rows, sequences per row)
    device: torch.device
    fixed: Tensor | None = None  # for each token, the output of an encoder's frozen part

    @classmethod
    def of(cls, tokens: Tokens, rows: int, device: str) -> Self:
        return cls(tokens, np.arange(len(tokens)).reshape(rows, -1), torch.device(device))

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.tokens.lengths[self.sequences].max(axis=1)

    def __len__(self) -> int:
        return len(self.sequences)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, sequences=self.sequences[rows])

    def batch(self, rows: np.ndarray) -> Batch:
        fixed = None if self.fixed is None else self.fixed.index_select(0, self.places(rows)).float()
        return Batch.of(self.tokens.take(self.sequences[rows].ravel()), self.device, fixed)

    def places(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.tokens.places(self.sequences[rows].ravel())).to(self.device)


def infer(network: Callable[[Batch], Tensor], rows: Rows, fast: bool = False) -> np.ndarray:
    """The network's outputs, in the rows' order, one line per row. `fast` allows bfloat16."""
    parts = list(by_length(rows))
    with torch.no_grad(), reduced_precision(rows.device, fast):
        outputs = [network(rows.batch(part)).float().reshape(len(part), -1) for part in parts]
    return torch.cat(outputs).cpu().numpy()[np.argsort(np.concatenate(parts))]


def by_length(rows: Rows) -> Iterator[np.ndarray]:
    """All rows, in batches of similar length."""
    longest_first = np.argsort(-rows.lengths, kind="stable")
    room = CELLS_PER_BATCH[rows.device.type] // rows.sequences.shape[1]
    start = 0
    while start < len(longest_first):
        size = max(1, room // rows.lengths[longest_first[start]])
        yield longest_first[start : start + size]
        start += size
