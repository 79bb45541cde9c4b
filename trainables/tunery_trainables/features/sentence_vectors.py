"""One vector per text, from a pretrained encoder as it is."""

from functools import lru_cache

import numpy as np

from tunery_trainables.caching import shared
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.config import EncoderConfig
from tunery_trainables.encoders.fixed_vectors import with_fixed_vectors
from tunery_trainables.encoders.inference import Rows, infer
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example


@lru_cache(maxsize=3)
def _frozen_encoder(backbone: Backbone, device: str) -> Encoder:
    encoder = load_encoder(backbone).to(device)
    encoder.fixed_layers = round(backbone.depth / 2)  # the first fine-tunings then find the lower half done
    return encoder


@shared(12)  # embedding is nearly all of a probe's cost, and every trial of `c` can share it
def sentence_vectors(
    backbone: Backbone, config: EncoderConfig, examples: tuple[Example, ...], device: str, fast: bool
) -> np.ndarray:
    encoder, first = _frozen_encoder(backbone, device), examples[0]
    tokens = tokenise(backbone, examples, config.max_length, config.truncation, apart=True)
    rows = with_fixed_vectors(Rows.of(tokens, len(tokens), device), encoder.fixed_part(), fast)
    vectors = infer(lambda batch: encoder.pool(batch, config.pooling, len(first.spans)), rows, fast)
    return vectors.reshape(-1, len(first.sequences()[0]), vectors.shape[1])
