"""What every family learns from."""

from typing import NamedTuple

UNSEEN = -1
"""The target of an evaluated row whose class the model does not have. It always counts as an error."""


class Example(NamedTuple):
    """One row, as a model reads it."""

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
    own_text: tuple[int, int] | None = None  # its range in the first segment, once the context has joined it there

    def sequences(self) -> list[tuple[str, ...]]:
        """What a model scores: the segments, or the segments with each option in turn."""
        return [(*self.segments, option) for option in self.options] or [self.segments]

    def texts(self) -> list[tuple[str, tuple[tuple[int, int], ...]]]:
        """Each text of each sequence with its spans, for a model that reads them apart."""
        return [(text, () if n else self.spans) for segments in self.sequences() for n, text in enumerate(segments)]
