"""Choosing how a backbone runs."""

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.packed import PackedEncoder, can_pack
from tunery_trainables.encoders.padded import PaddedEncoder


def load_encoder(backbone: Backbone, dropout: float = 0.0) -> Encoder:
    """The pretrained encoder, frozen and in evaluation mode."""
    kind = PackedEncoder if can_pack(backbone.config()) else PaddedEncoder
    return kind(backbone, dropout).eval()
