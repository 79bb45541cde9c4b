"""The geometry of the plots. `templates/plots.html` draws it as SVG, and the style sheet colours it."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from tunery.report.scales import Scale


class Mark(NamedTuple):
    x: float
    y: float
    note: str = ""  # shown on hover
    hollow: bool = False


@dataclass(frozen=True)
class Series:
    name: str  # in the legend, unless empty
    style: str  # CSS classes
    shape: Literal["dots", "line", "trace", "bars"]  # a trace is a line with dots
    marks: Sequence[Mark]
    bar_width: float = 0  # a bar starts at its mark's x


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    x_from_zero: bool = False
    band: tuple[float, ...] = ()  # the two ends of the y values that noise cannot tell from the best

    width: ClassVar = 520
    height: ClassVar = 290
    left: ClassVar = 76
    right: ClassVar = 500
    top: ClassVar = 12
    bottom: ClassVar = 242

    def __bool__(self) -> bool:
        return any(series.marks for series in self.series)

    @cached_property
    def x_scale(self) -> Scale:
        ends = [mark.x + end for series in self.series for mark in series.marks for end in (0, series.bar_width)]
        return Scale.over(([0.0] if self.x_from_zero else self._origin) + ends, self.log_x)

    @cached_property
    def y_scale(self) -> Scale:
        return Scale.over([*self._origin, *self.band, *(mark.y for series in self.series for mark in series.marks)])

    @property
    def _origin(self) -> list[float]:
        """A histogram's axes start at zero."""
        return [0.0] if any(series.shape == "bars" for series in self.series) else []

    @property
    def legend(self) -> list[Series]:
        return list({series.name: series for series in self.series if series.name and series.marks}.values())

    def x(self, value: float) -> float:
        return round(self.left + self.x_scale.place(value) * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.y_scale.place(value) * (self.bottom - self.top), 1)

    def path(self, series: Series) -> str:
        return " ".join(f"{self.x(mark.x)},{self.y(mark.y)}" for mark in series.marks)


def diagonal(name: str, low: float, high: float) -> Series:
    return Series(name, "guide", "line", [Mark(low, low), Mark(high, high)])


class Triple(NamedTuple):
    weights: Sequence[float]
    score: float
    note: str


@dataclass(frozen=True)
class Triangle:
    """Each triple lies nearer to the corners of its heavier weights, and is shaded by its score."""

    title: str
    labels: Sequence[str]
    triples: Sequence[Triple]
    sign: int  # +1 if a higher score is better
    noise: float = 0

    corners: ClassVar = np.array([(260, 30), (260 - 230 / math.sqrt(3), 260), (260 + 230 / math.sqrt(3), 260)])
    shades: ClassVar = 5

    def place(self, weights: Sequence[float]) -> tuple[float, float]:
        x, y = np.average(self.corners, axis=0, weights=weights).round(1).tolist()
        return x, y

    def grid(self) -> list[tuple[float, ...]]:
        """Lines on which one class has a third or two thirds of the weight. They cross at equal weights."""
        ends = [((share, 3 - share, 0), (share, 0, 3 - share)) for share in (1, 2)]
        return [
            (*self.place(start[turn:] + start[:turn]), *self.place(end[turn:] + end[:turn]))
            for start, end in ends
            for turn in range(3)
        ]

    @cached_property
    def worst_first(self) -> list[Triple]:
        """The order of drawing, so that the best lie on top."""
        return sorted(self.triples, key=lambda triple: self.sign * triple.score)

    def shade(self, triple: Triple) -> int:
        """From 1 to `shades` by rank, as one poor trial would leave all others a single shade.

        All within noise of the best share the last.
        """
        if self.sign * (self.worst_first[-1].score - triple.score) <= self.noise:
            return self.shades
        no_better = bisect_right(self.worst_first, self.sign * triple.score, key=lambda it: self.sign * it.score)
        return min(self.shades - 1, math.ceil(self.shades * no_better / len(self.triples)))
