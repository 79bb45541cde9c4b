"""One of each row's own options. A shared model gives every option a single score."""

import numpy as np

from tunery_trainables.problems._categorical import Categorical


class MultipleChoice(Categorical):
    kind = "choice"
    metrics = ("accuracy", "log_loss")

    def describe(self, inputs: str, targets: np.ndarray) -> list[str]:
        return [f"Task: a choice among {self.width} options", f"Answers: {self._shares(targets)}"]
