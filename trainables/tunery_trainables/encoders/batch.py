"""A batch of sequences laid end to end, and the ways to pool it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from tunery_trainables.encoders.tokens import Tokens


@dataclass(frozen=True)
class Batch:
    """Some sequences on a device, end to end, with the indices that pad them."""

    ids: Tensor  # (tokens,)
    types: Tensor
    positions: Tensor
    marks: Tensor
    owners: Tensor  # the sequence of each token
    starts: Tensor  # (sequences,)
    lengths: Tensor
    grid: Tensor  # (sequences, longest): the token in each cell of the padded layout
    real: Tensor  # (sequences, longest): which cells hold a token of their own
    cells: Tensor  # (tokens,): each token's cell in the flattened grid
    fixed: Tensor | None  # (tokens, width): the output of the encoder's frozen part, if it is known

    @classmethod
    def of(cls, tokens: Tokens, device: torch.device, fixed: Tensor | None = None) -> Self:
        owners = np.repeat(np.arange(len(tokens)), tokens.lengths)
        positions = np.arange(len(owners)) - tokens.starts[owners]
        columns = np.arange(tokens.lengths.max())
        real = columns < tokens.lengths[:, None]
        grid = tokens.starts[:, None] + columns * real
        cells = owners * len(columns) + positions
        arrays = tokens.ids, tokens.types, positions, tokens.marks, owners, tokens.starts, tokens.lengths
        tensors = (torch.from_numpy(array).to(device) for array in (*arrays, grid, real, cells))
        return cls(*tensors, fixed=fixed)  # type: ignore[misc]

    def pad(self, packed: Tensor) -> Tensor:
        """(tokens, ...) to (sequences, longest, ...). Empty cells repeat a token and must be masked."""
        return packed.index_select(0, self.grid.flatten()).unflatten(0, self.grid.shape)

    def pack(self, padded: Tensor, filler: int = 0) -> Tensor:
        """The way back, with rows of no meaning at the end if asked for."""
        return padded.flatten(0, 1).index_select(0, F.pad(self.cells, (0, filler)) if filler else self.cells)

    def token(self, position: int) -> Tensor:
        """The index of each sequence's token at a position, which may count from the end."""
        return self.starts + position % self.lengths

    def mean(self, hidden: Tensor, chosen: Tensor | None = None) -> Tensor:
        """Each sequence's mean over all its tokens or the chosen ones; zeros where none is chosen."""
        hidden, counts = hidden.float(), self.lengths
        if chosen is not None:
            hidden, counts = hidden * chosen[:, None], (self.pad(chosen) & self.real).sum(1).clamp(min=1)
        sums = hidden.new_zeros(len(self.lengths), hidden.shape[1]).index_add(0, self.owners, hidden)
        return sums / counts[:, None]

    def means(self, hidden: Tensor, spans: int) -> Tensor:
        """The mean of the whole sequence, then that of each span, side by side."""
        chosen = [None, *((self.marks >> n) & 1 == 1 for n in range(spans))]
        return torch.cat([self.mean(hidden, tokens) for tokens in chosen], dim=1)
