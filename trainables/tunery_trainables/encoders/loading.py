"""Choosing how a backbone runs."""

import math

from safetensors.torch import load_file

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.layouts import PACKED_SINCE, can_pack
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.encoders.padded import PaddedEncoder, load_transformer
from tunery_trainables.encoders.table import TableEncoder
from tunery_trainables.encoders.word_vectors import is_word_vectors


def load_encoder(backbone: Backbone, dropout: float = 0.0, state_format: float = math.inf) -> Encoder:
    """The pretrained encoder, frozen and in evaluation mode."""
    if is_word_vectors(backbone):
        return load_table(backbone)
    config = backbone.config()
    is_packed = can_pack(config) and state_format >= PACKED_SINCE.get(config["model_type"], 1)
    kind = PackedEncoder if is_packed else PaddedEncoder
    return kind(backbone, dropout).eval()


def load_table(backbone: Backbone) -> TableEncoder:
    """The input table alone, frozen."""
    if is_word_vectors(backbone):
        return TableEncoder(backbone, load_file(backbone.folder / "model.safetensors")["table"])
    return TableEncoder(backbone, load_transformer(backbone).get_input_embeddings().weight.detach())
