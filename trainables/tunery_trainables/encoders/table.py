"""An encoder that only looks tokens up: word vectors, or a pretrained model's input table."""

import numpy as np
from torch import Tensor, nn

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder, TunedEmbedding
from tunery_trainables.encoders.batch import Batch


class TableEncoder(Encoder):
    def __init__(self, backbone: Backbone, vectors: Tensor) -> None:
        super().__init__(backbone)
        self.table = nn.Embedding.from_pretrained(vectors)

    def unfreeze(self, frozen_layers: int, vocabulary: np.ndarray | None = None) -> None:
        if not frozen_layers and vocabulary is not None:
            self.table = TunedEmbedding(self.table, vocabulary)

    def word_table(self) -> Tensor:
        return self.table.weight

    def forward(self, batch: Batch) -> Tensor:
        return self.table(batch.ids)

    def summary(self, batch: Batch) -> Tensor:
        """No token has seen another, so none can stand for the text."""
        return batch.mean(self(batch))
