"""Embed, encode, predict, over the vectors of a user's own function, such as one that calls ELMo."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from tunery_trainables.bases.reading import ReadingFamily
from tunery_trainables.caching import shared
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.inference import Rows, infer
from tunery_trainables.encoders.tokens import Tokens, starts_of
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import Span
from tunery_trainables.plugins import import_object
from tunery_trainables.preconditions import Given
from tunery_trainables.reading import ReadingConfig

TEXTS_PER_CALL = 64


@dataclass(frozen=True, kw_only=True)
class EmbedderConfig(ReadingConfig):
    embedder: str | None = None  # module:function


class Embedder(ReadingFamily):
    """A reader over the vectors of a user's function. Its token ids number those vectors in a list."""

    Config = EmbedderConfig

    @classmethod
    def check(cls, config: EmbedderConfig, given: Given) -> None:
        if ":" not in str(config.embedder) or not callable(import_object(str(config.embedder))):
            raise InputError("The embedder family needs a function. Name it as `embedder: module:function`.")

    @classmethod
    def requirements(cls, config: EmbedderConfig) -> list[str]:
        return list(getattr(import_object(str(config.embedder)), "requirements", []))

    @cached_property
    def vectors(self) -> list[np.ndarray]:
        return []

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return self._tokens(examples, self.vectors)

    def embedding(self) -> tuple[Callable[[Batch], Tensor], int]:
        return partial(_look_up, self.vectors), _width(self.config.embedder)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        vectors: list[np.ndarray] = []  # a list of its own, or a server would keep every text's vectors
        rows = Rows.of(self._tokens(examples, vectors), len(examples), self.device)
        read = self.network.eval().read
        return self._predictions(infer(lambda batch: read(_look_up(vectors, batch), batch), rows))

    def _tokens(self, examples: Sequence[Example], vectors: list[np.ndarray]) -> Tokens:
        inputs = [each for example in examples for each in example.texts()]
        embedded = _embed(self.config.embedder, tuple(dict.fromkeys(text for text, _ in inputs)))
        first, marks = len(vectors), []
        for text, spans in inputs:
            vectors.extend(embedded[text])
            marks += _marks(text, spans, len(embedded[text]))
        ids, lengths = np.arange(first, len(vectors)), np.array([len(embedded[text]) for text, _ in inputs])
        uncut = np.zeros(len(lengths), bool)
        return Tokens(ids, np.zeros_like(ids), np.array(marks), lengths, starts_of(lengths), uncut)


def _look_up(vectors: list[np.ndarray], batch: Batch) -> Tensor:
    return torch.from_numpy(np.stack([vectors[n] for n in batch.ids.tolist()])).to(batch.ids.device)


def _marks(text: str, spans: tuple[Span, ...], vectors: int) -> list[int]:
    """A lone vector stands for the whole text, and so for each of its spans."""
    places = [word.span() for word in re.finditer(r"\S+", text)] if vectors > 1 else [(0, len(text))]
    return [sum(1 << n for n, span in enumerate(spans) if span[0] < end and start < span[1]) for start, end in places]


@lru_cache(maxsize=4)
def _width(path: str) -> int:
    return np.shape(import_object(path)(["word"])[0])[-1]


@shared(4)  # every trial of a task can share its training and validation rows' vectors
def _embed(path: str, texts: tuple[str, ...]) -> dict[str, np.ndarray]:
    """A matrix for each text, with one row or a row per word. The function is spared empty texts."""
    embed, width, filled = import_object(path), _width(path), [text for text in texts if text.split()]
    embedded = dict.fromkeys(texts, np.zeros((1, width), np.float32))
    for start in range(0, len(filled), TEXTS_PER_CALL):
        part = filled[start : start + TEXTS_PER_CALL]
        results = [np.atleast_2d(np.asarray(result, np.float32)) for result in embed(part)]
        shapes = [((1, width), (len(text.split()), width)) for text in part]
        if len(results) != len(part) or any(it.shape not in shapes[n] for n, it in enumerate(results)):
            raise InputError(f"{path} must return, for each text, one vector or one per word of text.split().")
        embedded.update(zip(part, results, strict=True))
    return embedded


FAMILY = Embedder
