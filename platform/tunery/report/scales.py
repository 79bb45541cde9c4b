"""From values to places along an axis, with round ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

TICKS = 5


@dataclass(frozen=True)
class Scale:
    ticks: list[float]  # the first and the last are the ends of the axis
    log: bool = False

    @classmethod
    def over(cls, values: Sequence[float], log: bool = False) -> Self:
        low, high = min(values), max(values)
        return cls(_log_ticks(low, high) if log else _linear_ticks(low, high), log)

    def place(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        low, high, here = map(math.log if self.log else float, (self.ticks[0], self.ticks[-1], value))
        return (here - low) / (high - low)

    def label(self, tick: float) -> str:
        if self.log:
            return f"{tick:g}" if tick >= 0.01 else f"{tick:.0e}".replace("e-0", "e-")
        if max(map(abs, self.ticks)) >= 1e6:
            return f"{tick:.4g}".replace("e+0", "e")
        decimals = max(0, -math.floor(math.log10(self.ticks[1] - self.ticks[0]) + 1e-6))
        return f"{tick:,.{decimals}f}"


def round_step(rough: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is no smaller."""
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))


def _linear_ticks(low: float, high: float) -> list[float]:
    if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-12):
        margin = abs(low) / 20 or 1
        low, high = low - margin, high + margin
    step = round_step((high - low) / TICKS)
    return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    if math.isclose(low, high):
        low, high = low / 2, high * 2
    factors = (1, 2, 5) if high / low < 200 else (1,)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    ticks = [float(f"{factor}e{power}") for power in powers for factor in factors]
    first, last = max(t for t in ticks if t <= low), min(t for t in ticks if t >= high)
    return [tick for tick in ticks if first <= tick <= last]
