"""The part shared by families that fit a linear head on a frozen model."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from tunery_trainables.examples import Example
from tunery_trainables.family import Family, State
from tunery_trainables.features.linear import LinearHead


class HeadOnBackbone(Family):
    """A family that learns nothing but a linear head, on what a pretrained model makes of its rows."""

    pretrained = True
    reads_only = True
    head: LinearHead

    def state(self) -> State:
        return self.head.state()

    def restore(self, state: State) -> None:
        self.head = LinearHead.restore(state)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.head.predict(self._features(examples, fast=False), self.problem)

    @abstractmethod
    def _features(self, examples: Sequence[Example], fast: bool) -> np.ndarray:
        """A line per sequence. `fast` allows bfloat16."""
