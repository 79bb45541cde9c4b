"""The rows that a student learns from, each with the teacher's answer."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, islice

import numpy as np

from tunery_trainables.bases.transform import unwrap
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import Edit, first_edited
from tunery_trainables.model import Model

# The members know their training rows by heart, so only new texts show where the ensemble differs from one of them.
SPLICES_PER_ROW, FEWEST_SPLICES, MOST_SPLICES = 4, 4000, 50_000
LONGEST_STRETCH = 0.7  # of a text's words
CHUNK = 256


def transfer_rows(
    teacher: Model, train: Sequence[Example], unlabelled: Sequence[Example], seed: int
) -> Iterator[Example]:
    """The most telling first, as time may run out: unlabelled rows, then training rows among splices of both."""
    random = np.random.default_rng(seed)
    for transform in unwrap(teacher.members[0][0])[0]:  # such as the negatives of a task that has only positives
        train = transform.resample(train, random)
    real = [*unlabelled, *train]
    count = int(np.clip(SPLICES_PER_ROW * len(train), FEWEST_SPLICES, MOST_SPLICES))
    bases = list(islice(cycle(random.permutation(len(real))), count))

    def row(number: int) -> Example:
        if number < len(train):
            return train[number]
        return splice(real[bases[number - len(train)]], real[random.integers(len(real))], random)

    first = (unlabelled[number] for number in random.permutation(len(unlabelled)))
    return chain(first, map(row, random.permutation(len(train) + count)))


def with_soft_labels(teacher: Model, rows: Iterable[Example], deadline: float) -> list[Example]:
    """As many rows as there is time for, and never none."""
    labelled: list[Example] = []
    rows = iter(rows)
    while (not labelled or time.time() < deadline) and (chunk := list(islice(rows, CHUNK))):
        labelled += map(teacher.problem.with_soft_label, chunk, teacher.predict_examples(chunk))
    return labelled


def splice(row: Example, donor: Example, random: np.random.Generator) -> Example:
    """In each text, a stretch of words gives way to a stretch of the donor's. Marked words stay."""

    def swap(text: str, other: str) -> Edit:
        return Edit(*_stretch(text, random), other[slice(*_stretch(other, random))])

    def swapped(text: str, other: str) -> str:
        start, end, new = swap(text, other)
        return text[:start] + new + text[end:]

    if row.segments:
        edit = swap(row.segments[0], donor.segments[0])
        if all(edit.end <= start or edit.start >= end for start, end in row.spans):
            row = first_edited(row, [edit])
    segments = (*row.segments[:1], *map(swapped, row.segments[1:], donor.segments[1:]))
    return row._replace(segments=segments, options=tuple(map(swapped, row.options, donor.options)))


def _stretch(text: str, random: np.random.Generator) -> tuple[int, int]:
    """Where some consecutive words start and end. A script without spaces is cut between characters."""
    words = [word.span() for word in re.finditer(r"\S+" if " " in text else r"\S", text)] or [(0, 0)]
    length = 1 + int(random.uniform(0, LONGEST_STRETCH) * len(words))
    first = random.integers(len(words) - length + 1)
    return words[first][0], words[first + length - 1][1]
