"""The budget's clock: active wall time, summed over resumes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Budget:
    """A run's allowance of wall time."""

    seconds: float
    zero: float  # since the epoch: when the run would have begun, had it never paused

    def used(self) -> float:
        return time.time() - self.zero

    def left(self) -> float:
        return self.seconds - self.used()

    def at(self, share: float) -> float:
        """When this share of the budget will be used."""
        return self.zero + share * self.seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.time()
        try:
            yield
        finally:
            self.zero += time.time() - began


def spell(seconds: float) -> str:
    """A time in the form that `--budget` takes."""
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [f"{number}{unit}" for number, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if number]
    return "".join(parts[:2]) or "0s"
