"""The likeliest class, once rare classes are favoured as far as the metric rewards."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tunery_trainables.decisions.base import Decision, Objective

SHIFTS = (0.0, 0.25, 0.5, 0.75, 1.0)  # exponents on the class shares: 0 suits accuracy, 1 balanced accuracy
ABOUT_AS_GOOD = 5e-4
MOVES = (-0.25, 0.25, -0.5, 0.5, -1.0, 1.0, -2.0, 2.0)  # of one free offset; the smaller wins a tie
ROWS_PER_OFFSET = 400  # with fewer, free offsets follow the noise


@dataclass(frozen=True)
class Argmax(Decision):
    """Answers the class with the highest log-probability plus offset. With two classes, that is a threshold."""

    name = "argmax"
    offsets: tuple[float, ...] = ()  # one per class, or none

    @classmethod
    def of(cls, offsets: np.ndarray) -> Self:
        return cls(tuple(offsets.tolist()) if offsets.any() else ())

    def fit(self, predictions: np.ndarray, targets: np.ndarray, objective: Objective) -> Self:
        """Divide by a power of the class shares: one number, however many classes there are."""
        shares = predictions.mean(axis=0, dtype=np.float64) + 1 / len(predictions)
        rarity = np.log(shares).mean() - np.log(shares)
        shifted = [self.of(power * rarity) for power in SHIFTS]
        gains = np.array([objective.expected_gain(targets, it.scores(predictions), predictions) for it in shifted])
        return shifted[np.argmax(gains >= gains.max() - ABOUT_AS_GOOD)]

    def refine(self, predictions: np.ndarray, targets: np.ndarray, objective: Objective) -> Self:
        """One pass of coordinate ascent on the metric itself."""
        rows, width = predictions.shape
        if rows < ROWS_PER_OFFSET * width:
            return self

        def gain(offsets: np.ndarray) -> float:
            return objective.gain(targets, self.of(offsets).scores(predictions))

        offsets = np.zeros(width) + (self.offsets or 0)
        directions = np.eye(width)[1:] if width == 2 else np.eye(width)  # two classes share one threshold
        for direction in directions:
            offsets = max((offsets + move * direction for move in (0.0, *MOVES)), key=gain)
        return self.of(offsets)

    def scores(self, predictions: np.ndarray) -> np.ndarray:
        if not self.offsets:
            return predictions
        odds = predictions * np.exp(self.offsets, dtype=np.float32)
        return odds / odds.sum(axis=1, keepdims=True)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return self.scores(predictions).argmax(axis=1)
