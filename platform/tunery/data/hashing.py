"""Hashes of rows that are the same on every machine and in every run."""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from tunery_trainables.examples import Example

_TO_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_TYPOGRAPHY = re.compile("[‘’“”„«»–—]")


def normalise(text: str) -> bytes:
    """A text without its case, punctuation and spacing. One that is all punctuation keeps it."""
    if not text.isascii():
        text = _TYPOGRAPHY.sub("'", unicodedata.normalize("NFKC", text))
    folded = text.casefold().encode(errors="replace")
    return b" ".join(folded.translate(_TO_SPACES).split()) or folded.strip()


def hash_all(values: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, values), dtype=np.uint64)


def row_hashes(examples: Sequence[Example]) -> np.ndarray:
    """A hash of each row's normalised inputs. The order of a choice's options does not count."""
    return hash_all(map(_inputs, examples))


def _inputs(example: Example) -> bytes:
    key = b"\x1f".join(map(normalise, example.segments))
    if example.options or example.spans or any(example.context):
        options = sorted(map(normalise, example.options))
        marked = [example.segments[0][start:end] for start, end in example.spans]
        key = b"\x1e".join([key, *options, *map(normalise, [*marked, *example.context])])
    return key


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: every bit of the input moves every bit of the output."""
    values = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def hash_uniform(keys: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """A number in [0, 1) for each key, which depends on nothing but the key, the seed and the purpose."""
    salt = np.uint64(xxh3_64_intdigest(f"{purpose} {seed}".encode()))
    return (mix(keys.astype(np.uint64) ^ salt) >> np.uint64(11)) / 2.0**53
