"""What the frozen part of an encoder makes of some rows: computed once, and shared by epochs, trials and members."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from tunery_trainables.caching import FIXED_VECTORS
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.inference import Rows, by_length
from tunery_trainables.encoders.precision import has_bfloat16, reduced_precision


class FixedPart(NamedTuple):
    backbone: Backbone
    layers: int  # from the bottom
    run: Callable[[Batch], Tensor]


def with_fixed_vectors(rows: Rows, part: FixedPart | None, fast: bool) -> Rows:
    """Rows whose batches bring the part's output along, unless there is no room for it."""
    dtype = torch.bfloat16 if fast and has_bfloat16(rows.device) else torch.float32
    if part is None or len(rows.tokens.ids) * part.backbone.width * dtype.itemsize > FIXED_VECTORS.room:
        return rows

    def compute() -> Tensor:
        # All at once and in one order, so that no result depends on which trial came first.
        vectors = torch.empty(len(rows.tokens.ids), part.backbone.width, dtype=dtype, device=rows.device)
        with torch.no_grad(), reduced_precision(rows.device, fast):
            for batch in by_length(rows):
                vectors[rows.places(batch)] = part.run(rows.batch(batch)).to(dtype)
        return vectors

    key = part.backbone, part.layers, rows.tokens, rows.device, dtype
    return replace(rows, fixed=FIXED_VECTORS.get(key, compute))
