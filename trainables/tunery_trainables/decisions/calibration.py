"""Making a model's probabilities true."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


def to_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-9))  # a forest gives exact zeros


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


@dataclass(frozen=True)
class Calibration:
    """A temperature and an offset for each class: `softmax(log(p) / temperature + offsets)`."""

    temperature: float = 1.0
    offsets: tuple[float, ...] = ()  # one per class, or none

    def __call__(self, predictions: np.ndarray) -> np.ndarray:
        if self == Calibration():
            return predictions
        logits = to_logits(predictions)
        logits /= self.temperature
        logits += np.array(self.offsets or 0, dtype=predictions.dtype)
        return softmax(logits)

    def then(self, second: "Calibration") -> "Calibration":
        offsets = np.array(self.offsets or 0) / second.temperature + np.array(second.offsets or 0)
        return Calibration(self.temperature * second.temperature, tuple(offsets.tolist()) if offsets.ndim else ())

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Calibration":
        return cls(data["temperature"], tuple(data["offsets"]))
