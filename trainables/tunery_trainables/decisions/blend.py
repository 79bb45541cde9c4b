"""How an ensemble's members combine into one prediction. Plain data and NumPy: it travels with the model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from tunery_trainables.decisions.calibration import Calibration, softmax, to_logits

How = Literal["mean", "logits", "vote"]


@dataclass(frozen=True)
class Blend:
    """An ensemble's arithmetic: calibrate each member, combine them, and calibrate the result.

    `how` is a weighted mean of probabilities or numbers ("mean"), a weighted mean of log-probabilities
    ("logits"), or a vote in which each member casts its weight, a whole number, for its likeliest class.
    A tied vote goes to the class with the higher mean probability, and then to the earlier class.
    """

    how: How = "mean"
    weights: tuple[float, ...] = (1.0,)
    corrections: tuple[Calibration, ...] = ()  # one per member, or none
    calibration: Calibration = field(default_factory=Calibration)

    def __call__(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        corrections = self.corrections or [Calibration()] * len(self.weights)
        members = [
            correct(np.ascontiguousarray(member, dtype=np.float32))
            for correct, member in zip(corrections, predictions, strict=True)
        ]
        return self.calibration(self._combine(members))

    def uncalibrated(self) -> "Blend":
        """The same members and weights, with no temperature or offset anywhere."""
        return Blend(self.how, self.weights)

    def to_dict(self) -> dict[str, Any]:
        stored = asdict(self)
        stored["rule"] = stored.pop("calibration")
        return stored

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Blend":
        corrections = tuple(map(Calibration.from_dict, data["corrections"]))
        return cls(data["how"], tuple(data["weights"]), corrections, Calibration.from_dict(data["rule"]))

    def _combine(self, members: list[np.ndarray]) -> np.ndarray:
        if self.how == "logits":
            return softmax(self._mean([to_logits(member) for member in members]))
        if self.how == "mean":
            return self._mean(members)
        # The mean probabilities count as one more vote: enough to break a tie, never to overturn a lead.
        votes = self._mean(members)
        for weight, member in zip(self.weights, members, strict=True):
            votes[np.arange(len(member)), member.argmax(axis=1)] += weight
        return votes / float(sum(self.weights) + 1)

    def _mean(self, members: list[np.ndarray]) -> np.ndarray:
        # Summed member by member, as a matrix product may round a row differently in another batch.
        mean, total = np.zeros_like(members[0]), sum(self.weights)
        for weight, member in zip(self.weights, members, strict=True):
            mean += float(weight / total) * member
        return mean
