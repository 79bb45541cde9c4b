"""What every family learns from: examples, and the problem that they pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

UNSEEN = -1
"""The target of an evaluated row whose class the model does not have. It always counts as an error."""


class Example(NamedTuple):
    id: str
    segments: tuple[str, ...]  # one text or a pair; a choice has one shared text or none
    target: float | None = None  # the index of a class or an option, or a number
    group: int = 0  # related rows share a group, and a group is never split
    options: tuple[str, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()  # character ranges in the first segment
    context: tuple[str, str] = ("", "")  # the text before and after the first segment
    slices: tuple[tuple[str, str], ...] = ()  # (column, value), for scores per slice
    extras: tuple[tuple[str, str], ...] = ()  # (column, value), read by training-only transforms
    shares: tuple[float, ...] = ()  # a teacher's probabilities, of which the target is the largest

    def sequences(self) -> list[tuple[str, ...]]:
        """What a model scores: the segments, or the segments with each option in turn."""
        return [(*self.segments, option) for option in self.options] or [self.segments]

    def texts(self) -> list[tuple[str, tuple[tuple[int, int], ...]]]:
        """Each text of each sequence with its spans, for a model that reads them apart."""
        return [(text, () if n else self.spans) for segments in self.sequences() for n, text in enumerate(segments)]


@dataclass(frozen=True)
class Problem:
    """What is predicted. Predictions are float32 arrays of shape (rows, width): probabilities, or numbers."""

    kind: Literal["class", "choice", "number"]
    labels: tuple[str, ...] = ()  # the classes or options, in the user's spelling

    @property
    def width(self) -> int:
        return len(self.labels) or 1

    @property
    def outputs(self) -> int:
        """Scores per sequence. One shared model gives each option a single score."""
        return len(self.labels) if self.kind == "class" else 1

    @property
    def sequences(self) -> int:
        """Per row: one, or one for each option."""
        return self.width // self.outputs

    def targets(self, examples: Sequence[Example]) -> np.ndarray:
        dtype = np.float64 if self.kind == "number" else np.int64
        return np.array([example.target for example in examples], dtype=dtype)

    def wanted(self, examples: Sequence[Example]) -> np.ndarray:
        """What a loss aims at: a line of probabilities per row if a teacher gave them, or else the targets."""
        if examples[0].shares:
            return np.array([example.shares for example in examples], dtype=np.float32)
        return self.targets(examples)

    def truth(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        """The targets and the groups: what a score and its interval are computed from."""
        return self.targets(examples), np.array([example.group for example in examples])
