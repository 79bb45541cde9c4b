"""Learning-rate schedules, as functions of progress, so that a deadline can shorten them midway."""

import math
from dataclasses import dataclass
from typing import Literal

Shape = Literal["linear", "cosine", "cosine_restarts", "constant", "plateau"]
RESTART_CYCLES = 3


@dataclass
class Schedule:
    shape: Shape
    warmup: float  # the share of all steps
    plateau_factor: float = 1.0
    lowest_loss: float = math.inf

    def factor(self, step: int, steps: int) -> float:
        """What the peak rate is multiplied by for a step, counted from zero."""
        warmup_steps = int(self.warmup * steps)
        if step < warmup_steps:
            return (step + 1) / (warmup_steps + 1)
        done = (step - warmup_steps) / (steps - warmup_steps)
        return {
            "linear": 1 - done,
            "cosine": (1 + math.cos(math.pi * done)) / 2,
            "cosine_restarts": (1 + math.cos(math.pi * (done * RESTART_CYCLES % 1))) / 2,
            "constant": 1.0,
            "plateau": self.plateau_factor,
        }[self.shape]

    def observe(self, validation_loss: float) -> None:
        if validation_loss >= self.lowest_loss:
            self.plateau_factor /= 2
        self.lowest_loss = min(self.lowest_loss, validation_loss)
