"""Sketches of texts, by which their near-duplicates can be told, and from which their words cannot be read.

A MinHash value stands for one word pair, which a dictionary would find. A sketch has only a hash of each band of
four values, and so short a one that a single band often matches by chance. It takes two bands of one text.
"""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from tunery.data.hashing import mix

SLOTS = 1024  # times the root of the number of texts: an unrelated text then matches one of them once in 9,000


def sketch(minima: np.ndarray) -> np.ndarray:
    """(texts, parts, bands), from MinHash signatures. Sorted, so that the order says nothing of the rows."""
    bands = _bands(minima, len(minima))
    return bands[np.argsort(bands[:, 0, 0])]


def resembles(minima: np.ndarray, sketches: np.ndarray) -> np.ndarray:
    """Whether each signature shares two bands with one of the sketches, in every part."""
    bands = _bands(minima, len(sketches))
    found = np.zeros(len(bands), bool)
    for part in range(bands.shape[1]):
        ours, theirs = (np.ascontiguousarray(each[:, part].T) for each in (bands, sketches))
        for first, second in combinations(range(len(ours)), 2):
            keys = [each[first].astype(np.int64) << 32 | each[second] for each in (ours, theirs)]
            rows, partners = _matches(*keys)
            found[rows] |= ((bands[rows] == sketches[partners]).sum(axis=2) >= 2).all(axis=1)
    return found


def _bands(minima: np.ndarray, texts: int) -> np.ndarray:
    slots = SLOTS * (math.isqrt(texts) + 1)
    wide = minima.view(np.uint64)
    bands = np.empty(wide.shape, np.min_scalar_type(slots))
    for band in range(wide.shape[2]):
        bands[..., band] = mix(wide[..., band]) % np.uint64(slots)
    return bands


def _matches(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Our positions whose key they have, and the first place where they have it."""
    shared = np.flatnonzero(pd.Index(theirs).isin(ours))
    keys, first = np.unique(theirs[shared], return_index=True)
    places = pd.Index(keys).get_indexer(pd.Index(ours))
    rows = np.flatnonzero(places >= 0)
    return rows, shared[first[places[rows]]]
