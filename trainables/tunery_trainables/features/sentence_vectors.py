"""One vector per text, from a pretrained encoder as it is."""

from collections.abc import Hashable, Sequence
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


@shared(6)
def _known(backbone: Backbone, config: EncoderConfig, device: str, fast: bool) -> dict[Hashable, np.ndarray]:
    """Embedding is nearly all of a probe's cost, and every trial, fold and sample can share it row by row."""
    return {}


def sentence_vectors(
    backbone: Backbone, config: EncoderConfig, examples: Sequence[Example], device: str, fast: bool
) -> np.ndarray:
    """Of shape (sequences, segments, width)."""
    known = _known(backbone, config, device, fast)
    keys = [(row.segments, row.options, row.spans, row.own_text) for row in examples]
    if new := [number for number, key in enumerate(keys) if key not in known]:
        vectors = _embed(backbone, config, [examples[number] for number in new], device, fast)
        known.update(zip((keys[number] for number in new), vectors, strict=True))
    return np.concatenate([known[key] for key in keys])


def _embed(backbone: Backbone, config: EncoderConfig, examples: list[Example], device: str, fast: bool) -> np.ndarray:
    encoder, first = _frozen_encoder(backbone, device), examples[0]
    tokens = tokenise(backbone, examples, config.max_length, config.truncation, apart=True)
    rows = with_fixed_vectors(Rows.of(tokens, len(tokens), device), encoder.fixed_part(), fast)
    vectors = infer(lambda batch: encoder.pool(batch, config.pooling, len(first.spans)), rows, fast)
    return vectors.reshape(len(examples), -1, len(first.sequences()[0]), vectors.shape[1])
