"""Finding texts that are nearly the same, by MinHash over word pairs, in linear time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tunery.data.hashing import hash_all, mix, normalise
from tunery.data.language import UNSPACED
from tunery_trainables.examples import Example

SIMILARITY = 0.6  # shared word pairs over all; one word changed in ten leaves 0.69
_HASHES, _BAND = 64, 4  # 16 bands of 4 propose 98% of the pairs at 0.69
_BLOCK = 4096  # rows whose word pairs fit the processor's cache
_MULTIPLIERS = mix(np.arange(_HASHES)).astype(np.uint32) | np.uint32(1)

_ADDRESS = re.compile(r"https?://\S+|(?<!\S)\S*@\w\S*")
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_NUMBER = re.compile(rb"0[^ ]*")
_UNSPACED = re.compile(UNSPACED)  # a word a character
_QUOTED = re.compile(r"(?:^>|wrote:|-{3} ?(?:Original|Forwarded) Message ?-+)(.+)", re.I | re.M | re.S)


class Signatures(NamedTuple):
    """The MinHash signatures of some rows. A line is a row or, after the rows, what a reply quotes."""

    templates: np.ndarray  # the hash of each distinct template
    minima: np.ndarray  # (templates, parts, hashes); a part is a text of a pair, or the options
    template_of: np.ndarray  # by line
    owners: np.ndarray  # the row of each line


def template(text: str) -> bytes:
    """A text without what a form letter fills in: numbers, links, e-mail addresses and handles."""
    if "@" in text or "://" in text:
        text = _ADDRESS.sub("0", text)
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", text)
    return _NUMBER.sub(b"0", normalise(text).translate(_DIGITS))


def find(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    """Two keys per row: one that rows of a template share, and one that all near-duplicates share."""
    return cluster(sign(examples))


def sign(examples: Sequence[Example]) -> Signatures:
    parts = [[example.segments[i] for example in examples] for i in range(len(examples[0].segments))]
    if examples[0].options:
        parts.append([" ".join(sorted(example.options, key=str.casefold)) for example in examples])

    # What a reply quotes is compared as a row of its own, and is tied to the reply.
    quotes = {row: found[1] for row, text in enumerate(parts[0]) if (found := _quoted(text))}
    replies = np.fromiter(quotes, dtype=np.int64)
    parts = [parts[0] + list(quotes.values()), *(part + [part[row] for row in quotes] for part in parts[1:])]

    masked = [list(map(template, part)) for part in parts]
    templates = hash_all(map(b"\x1f".join, zip(*masked, strict=True)))
    keys, first, template_of = np.unique(templates, return_index=True, return_inverse=True)
    minima = np.empty((len(keys), len(parts), _HASHES), dtype=np.uint16)
    for number, part in enumerate(masked):
        for start in range(0, len(keys), _BLOCK):
            block = [part[row] for row in first[start : start + _BLOCK].tolist()]
            minima[start : start + _BLOCK, number] = _minhash(block)
    return Signatures(keys, minima, template_of, np.concatenate([np.arange(len(examples)), replies]))


def cluster(signatures: Signatures) -> tuple[np.ndarray, np.ndarray]:
    """The two keys of `find`."""
    keys, minima, template_of, owners = signatures
    rows, parts, hashes = owners.max() + 1, minima.shape[1], np.arange(_HASHES)
    interleaved = np.ascontiguousarray(minima[:, hashes % parts, hashes])  # so that a band covers every part
    links = [*_similar(interleaved, parts), (template_of[owners[rows:]], template_of[rows:])]
    return keys[template_of[:rows]], smallest_linked(keys, links)[template_of[:rows]]


def _quoted(text: str) -> re.Match[str] | None:
    found = _QUOTED.search(text) if ">" in text or "wrote:" in text or "---" in text else None
    return found if found and len(found[1].split(None, 5)) > 5 else None


def _minhash(texts: list[bytes]) -> np.ndarray:
    padded = pa.array([b"^ %b $" % text for text in texts], pa.large_binary())
    words = pc.split_pattern(padded, " ")
    vocabulary = words.flatten().dictionary_encode()
    hashes = hash_all(vocabulary.dictionary.to_pylist())[vocabulary.indices.to_numpy()]
    offsets = words.offsets.to_numpy()
    pairs = mix(hashes[:-1] * np.uint64(31) + hashes[1:]).astype(np.uint32)
    pairs = np.delete(pairs, offsets[1:-1] - 1)  # those that reach from one text into the next
    starts = offsets[:-1] - np.arange(len(texts))
    minima = [np.minimum.reduceat(pairs * multiplier, starts) for multiplier in _MULTIPLIERS]
    return np.stack(minima, axis=1).astype(np.uint16)


def _similar(signatures: np.ndarray, parts: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Links from each row to the first row of its bucket in each band, where all their parts are alike."""
    links = []
    for band in signatures.view(f"u{2 * _BAND}").T:
        bucket, _ = pd.factorize(np.ascontiguousarray(band))
        is_first = np.diff(np.maximum.accumulate(bucket), prepend=-1) > 0  # buckets are numbered as they come
        rows = np.flatnonzero(~is_first)
        leaders = np.flatnonzero(is_first)[bucket[rows]]
        same = signatures[rows] == signatures[leaders]
        alike = np.all([same[:, part::parts].mean(axis=1) >= SIMILARITY for part in range(parts)], axis=0)
        links.append((rows[alike], leaders[alike]))
    return links


def smallest_linked(keys: np.ndarray, links: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each position, the smallest key among the positions that links connect it with."""
    left, right = (np.concatenate(side) for side in zip(*links, strict=True))
    if not len(left):
        return keys
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(len(keys), len(keys)))
    _, component = csgraph.connected_components(graph, directed=False)
    return pd.Series(keys).groupby(component).transform("min").to_numpy()
