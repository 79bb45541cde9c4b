"""A predicted number is the answer."""

import numpy as np

from tunery_trainables.decisions.base import Decision


class Identity(Decision):
    name = "identity"

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[:, 0]
