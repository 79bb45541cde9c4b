"""Text to tokens, stored end to end with no padding."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from tunery_trainables.caching import shared
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example

Truncation = Literal["head", "head_tail"]
Spans = tuple[tuple[int, int], ...]

CHARACTERS_PER_TOKEN = 50  # far above any real text, so cutting characters first changes no token


class Input(NamedTuple):
    """One sequence's texts. The ranges are in the first."""

    segments: tuple[str, ...]
    spans: Spans = ()
    own_text: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of many sequences, end to end."""

    ids: np.ndarray
    types: np.ndarray
    marks: np.ndarray  # bit n is set on the tokens of span n
    lengths: np.ndarray
    starts: np.ndarray
    truncated: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    def places(self, sequences: np.ndarray) -> np.ndarray:
        """Where these sequences' tokens lie."""
        lengths = self.lengths[sequences]
        return np.repeat(self.starts[sequences] - starts_of(lengths), lengths) + np.arange(lengths.sum())

    def take(self, sequences: np.ndarray) -> "Tokens":
        index, lengths, cut = self.places(sequences), self.lengths[sequences], self.truncated[sequences]
        return Tokens(self.ids[index], self.types[index], self.marks[index], lengths, starts_of(lengths), cut)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def tokenise(
    backbone: Backbone,
    examples: Sequence[Example],
    max_length: int,
    truncation: Truncation = "head",
    apart: bool = False,
) -> Tokens:
    """One sequence per example, or per option. With `apart`, each segment of a pair is a sequence of its own."""
    inputs = [Input(segments, row.spans, row.own_text) for row in examples for segments in row.sequences()]
    if apart:
        inputs = [part for whole in inputs for part in _apart(whole)]
    return _tokenise(backbone, tuple(inputs), min(max_length, backbone.max_length), truncation)


def _apart(whole: Input) -> list[Input]:
    first, *others = whole.segments
    return [whole._replace(segments=(first,)), *(Input((text,)) for text in others)]


@lru_cache(maxsize=4)
def _tokenizer(backbone: Backbone) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(backbone.folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


# Keyed by the texts themselves, so trials and ensemble members share tokens whenever rows and transforms agree.
@shared(32)
def _tokenise(backbone: Backbone, inputs: tuple[Input, ...], max_length: int, truncation: Truncation) -> Tokens:
    reach = max_length * CHARACTERS_PER_TOKEN
    sequences = []
    for start in range(0, len(inputs), 4096):  # an Encoding is large, so only a chunk of them lives at once
        chunk = inputs[start : start + 4096]
        texts = [text if it.spans or it.own_text else _ends(text, reach) for it in chunk for text in it.segments]
        encodings = iter(_tokenizer(backbone).encode_batch(texts, add_special_tokens=False))
        for sequence in chunk:
            own = [next(encodings) for _ in sequence.segments]
            sequences.append(_assemble(own, sequence, backbone.templates[len(own) - 1], max_length, truncation))
    *columns, cut = zip(*sequences, strict=True)
    ids, types, marks = (np.fromiter(chain.from_iterable(column), np.int32) for column in columns)
    lengths, truncated = np.array([len(sequence) for sequence in columns[0]]), np.array(cut)
    return Tokens(ids, types * backbone.uses_types, marks, lengths, starts_of(lengths), truncated)


def _ends(text: str, reach: int) -> str:
    return text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}"


def _assemble(
    encodings: list[Encoding],
    sequence: Input,
    template: list[tuple[int | None, int]],
    max_length: int,
    truncation: Truncation,
) -> tuple[list[int], list[int], list[int], bool]:
    sizes = [len(encoding) for encoding in encodings]
    room = max_length - len(template) + len(encodings)
    own = _own_tokens(encodings[0], sequence.own_text)
    rooms = _share([len(own), *sizes[1:]], room)
    rooms[0] = room - sum(map(min, rooms[1:], sizes[1:]))  # the context gets what the row's own texts leave
    segments = iter(enumerate(encodings))
    ids: list[int] = []
    types: list[int] = []
    marks: list[int] = []
    for special, kind in template:
        if special is None:
            place, encoding = next(segments)
            part, part_marks = encoding.ids, _marks(encoding, () if place else sequence.spans)
            if len(part) > rooms[place]:
                kept = _keep_own_first(part_marks, range(len(part)) if place else own, rooms[place], truncation)
                part, part_marks = [part[n] for n in kept], [part_marks[n] for n in kept]
        else:
            part, part_marks = [special], [0]
        ids += part
        types += [kind] * len(part)
        marks += part_marks
    return ids, types, marks, sum(sizes) > room


def _share(sizes: list[int], room: int) -> list[int]:
    """Room for each segment. The longer one of a pair is cut first."""
    if len(sizes) == 1:
        return [room]
    first = min(sizes[0], max(room - sizes[1], (room + 1) // 2))
    return [first, room - first]


def _marks(encoding: Encoding, spans: Spans) -> list[int]:
    if not spans:
        return [0] * len(encoding)
    return [
        sum(1 << n for n, (start, end) in enumerate(spans) if max(left, start) < min(right, end))
        for left, right in encoding.offsets
    ]


def _own_tokens(encoding: Encoding, own_text: tuple[int, int] | None) -> range:
    if own_text is None:
        return range(len(encoding))
    ends = [end for _, end in encoding.offsets]
    return range(bisect_right(ends, own_text[0]), bisect_right(ends, own_text[1]))


def _keep_own_first(marks: list[int], own: range, room: int, truncation: Truncation) -> Sequence[int]:
    """The context is cut before the row's own text, from its far ends."""
    if len(own) > room:
        return [own[n] for n in _keep(marks[own.start : own.stop], room, truncation)]
    spare = room - len(own)
    start = own.start - min(own.start, max(spare // 2, spare - (len(marks) - own.stop)))
    return range(start, start + room)


def _keep(marks: list[int], room: int, truncation: Truncation) -> Sequence[int]:
    """Which tokens survive: those nearest to a span, otherwise the head, or the head and the tail."""
    if any(marks):
        distance = np.abs(np.arange(len(marks))[:, None] - np.flatnonzero(marks)).min(axis=1)
        return np.sort(np.argsort(distance, kind="stable")[:room]).tolist()
    tail = room // 2 if truncation == "head_tail" else 0
    return [*range(room - tail), *range(len(marks) - tail, len(marks))]
