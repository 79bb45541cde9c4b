"""How many more training steps there is time for."""

import math
import time

import numpy as np

WARM_STEPS = 3  # the first steps also compile kernels and claim memory
ENOUGH_STEPS = 8  # with fewer, a stall cannot be told from a slow step, so the quickest counts
WINDOW = 100  # steps
STALL = 5  # times the median: batches differ in length by less


class Pace:
    """An estimate of a step's time, from the latest ones. A pause is not expected to come again."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.resume()

    def resume(self) -> None:
        self.last = time.monotonic()

    def steps_until(self, deadline: float) -> float:
        """Call once after each step."""
        now = time.monotonic()
        self.seconds.append(now - self.last)
        self.last = now
        if now >= deadline:
            return 0
        if len(self.seconds) <= WARM_STEPS:
            return math.inf
        return (deadline - now) / max(self._step_seconds(), 1e-9)

    def _step_seconds(self) -> float:
        if len(self.seconds) < ENOUGH_STEPS:
            return min(self.seconds)
        recent = np.array(self.seconds[max(WARM_STEPS, len(self.seconds) - WINDOW) :])
        return float(np.minimum(recent, STALL * np.median(recent)).mean())
