"""What the packed and the padded encoder have in common."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.config import Pooling
from tunery_trainables.encoders.fixed_vectors import FixedPart


class Encoder(nn.Module, ABC):
    """A network from a batch's tokens to a vector for each."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.fixed_layers = 0  # from the bottom

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The last layer's vector for each token: (tokens, width)."""

    @abstractmethod
    def unfreeze(self, frozen_layers: int, vocabulary: np.ndarray | None = None) -> None:
        """Make all above the frozen layers trainable. With none frozen, so are the vectors of any tokens given."""

    @abstractmethod
    def word_table(self) -> Tensor:
        """The pretrained vector of each token."""

    def fixed_part(self) -> FixedPart | None:
        """The frozen layers, if their output can be handed to the others as `Batch.fixed`."""
        return None

    def summary(self, batch: Batch) -> Tensor:
        return self(batch)[batch.token(self.backbone.summary_token)]

    def pooled_width(self, pooling: Pooling, spans: int) -> int:
        return self.backbone.width * (1 + spans * (pooling == "spans"))

    def pool(self, batch: Batch, pooling: Pooling, spans: int = 0) -> Tensor:
        if pooling == "cls":
            return self.summary(batch).float()
        hidden = self(batch)
        return batch.means(hidden, spans if pooling == "spans" else 0)


class TunedEmbedding(nn.Module):
    """A frozen table plus a learnt change for the training rows' tokens.

    The optimiser skips the rest of the vocabulary, and those words keep their pretrained vectors exactly.
    """

    slots: Tensor

    def __init__(self, table: nn.Embedding, vocabulary: np.ndarray) -> None:
        super().__init__()
        self.table = table
        slots = torch.zeros(table.num_embeddings, dtype=torch.int64)
        slots[torch.tensor(vocabulary, dtype=torch.int64)] = torch.arange(1, len(vocabulary) + 1)
        self.register_buffer("slots", slots, persistent=False)
        self.change = nn.Parameter(torch.zeros(len(vocabulary) + 1, table.embedding_dim))

    @property
    def weight(self) -> Tensor:
        """Some architectures look here for their dtype and device."""
        return self.table.weight

    def forward(self, ids: Tensor) -> Tensor:
        return self.table(ids) + F.embedding(self.slots[ids], self.change, padding_idx=0)
