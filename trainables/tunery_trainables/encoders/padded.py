"""Any other architecture, run through transformers on padded batches."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder, TunedEmbedding
from tunery_trainables.encoders.batch import Batch


def load_transformer(backbone: Backbone, **options: Any) -> Any:
    """The pretrained model, or its encoder if it also has a decoder."""
    from transformers import AutoModel  # slow to import, and the packed encoder does without it
    from transformers.utils import logging

    logging.disable_progress_bar()
    # Left unset, `use_kernels` would fetch code from the Hub on a GPU.
    model: Any = AutoModel.from_pretrained(backbone.folder, dtype=torch.float32, use_kernels=False, **options)
    model.config.use_cache = False
    if hasattr(model, "set_attention_type"):
        # BigBird would switch by itself after one short batch, and predictions would depend on the batch.
        model.set_attention_type("original_full")
    return (model.get_encoder() if model.config.is_encoder_decoder else model).eval()


class PaddedEncoder(Encoder):
    def __init__(self, backbone: Backbone, dropout: float = 0.0) -> None:
        super().__init__(backbone)
        self.model = load_transformer(backbone)
        for module in self.modules():
            if isinstance(module, nn.Dropout) and module.p:
                module.p = dropout
        self.requires_grad_(False)

    def unfreeze(self, frozen_layers: int, vocabulary: np.ndarray | None = None) -> None:
        stacks = [m for m in self.modules() if isinstance(m, nn.ModuleList) and len(m) == self.backbone.depth]
        self.requires_grad_(True)
        words = self.model.get_input_embeddings().requires_grad_(False)
        if not frozen_layers and vocabulary is not None:
            self.model.set_input_embeddings(TunedEmbedding(words, vocabulary))
        elif frozen_layers and stacks:  # ALBERT has none: its layers share their weights
            last_frozen = list(stacks[0][frozen_layers - 1].parameters())[-1]
            for parameter in self.parameters():
                parameter.requires_grad_(False)
                if parameter is last_frozen:
                    break

    def word_table(self) -> Tensor:
        return self.model.get_input_embeddings().weight

    def forward(self, batch: Batch) -> Tensor:
        # Padding on the right suits every architecture, because tokens are picked by index afterwards.
        inputs = {
            "input_ids": batch.pad(batch.ids).long().masked_fill(~batch.real, self.backbone.pad_id),
            "attention_mask": batch.real.long(),
        }
        if self.backbone.uses_types:
            inputs["token_type_ids"] = batch.pad(batch.types).long()
        return batch.pack(self.model(**inputs).last_hidden_state)
