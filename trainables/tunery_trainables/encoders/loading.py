"""Choosing how a backbone runs."""

from safetensors.torch import load_file

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.layouts import can_pack
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.encoders.padded import PaddedEncoder, load_transformer
from tunery_trainables.encoders.table import TableEncoder
from tunery_trainables.encoders.word_vectors import is_word_vectors


def load_encoder(backbone: Backbone, dropout: float = 0.0) -> Encoder:
    """The pretrained encoder, frozen and in evaluation mode."""
    if is_word_vectors(backbone):
        return load_table(backbone)
    kind = PackedEncoder if can_pack(backbone.config()) else PaddedEncoder
    return kind(backbone, dropout).eval()


def load_table(backbone: Backbone) -> TableEncoder:
    """The input table alone, frozen."""
    if is_word_vectors(backbone):
        return TableEncoder(backbone, load_file(backbone.folder / "model.safetensors")["table"])
    return TableEncoder(backbone, load_transformer(backbone).get_input_embeddings().weight.detach())
