"""Sparse word and character n-gram counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tunery_trainables.caching import shared
from tunery_trainables.examples import Example
from tunery_trainables.family import State

BUCKETS = 2**20  # hashing leaves no text in the model, though a guessed n-gram can be looked up
FORMAT_1_LONGEST = 20_000  # characters of a text that the models of format 1 read
WHOLE_TEXTS = {"whole_texts": np.ones(1, np.int8)}  # in the state of every later model


def count_ngrams(examples: Sequence[Example], words: int, characters: bool, longest: int | None = None) -> Any:
    """One row per sequence, and a block of `BUCKETS` columns for each kind of n-gram in each segment.

    A pair has one more block, of the words that its two texts share. Texts are cut at `longest` characters.
    """
    return _count(tuple(s for example in examples for s in example.sequences()), words, characters, longest)


def longest_text(state: State) -> int | None:
    """Where the model with this state cuts a text, if anywhere."""
    return None if WHOLE_TEXTS.keys() <= state.keys() else FORMAT_1_LONGEST


@shared(6)
def _count(sequences: tuple[tuple[str, ...], ...], words: int, characters: bool, longest: int | None) -> Any:
    segments = [[text[:longest].lower() for text in texts] for texts in zip(*sequences, strict=True)]
    blocks = [_hash(texts, ngram_range=(1, words), token_pattern=r"\w+|[^\w\s]") for texts in segments]
    if len(segments) == 2:
        blocks.append(blocks[0].minimum(blocks[1]))
    if characters:
        blocks += [_character_counts(texts) for texts in segments]
    return sparse.hstack(blocks, format="csr")


def _hash(texts: Sequence[str], **options: Any) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer  # takes a second, and planning does without it

    vectorizer = HashingVectorizer(
        n_features=BUCKETS, alternate_sign=False, norm=None, lowercase=False, dtype=np.float32, **options
    )
    return vectorizer.transform(texts)


def _character_counts(texts: list[str]) -> Any:
    """Character n-grams stay inside words, so each distinct word is cut up only once."""
    vocabulary = {"": 0}
    rows = [[vocabulary.setdefault(word, len(vocabulary)) for word in text.split()] for text in texts]
    ends = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((word for row in rows for word in row), np.int32, ends[-1])
    occurrences = sparse.csr_matrix((np.ones(ends[-1], np.float32), columns, ends), (len(rows), len(vocabulary)))
    return occurrences @ _hash(list(vocabulary), analyzer="char_wb", ngram_range=(2, 5))
