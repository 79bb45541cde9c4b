"""One class for each row."""

import numpy as np

from tunery_trainables.problems._categorical import Categorical


class Classification(Categorical):
    kind = "class"
    metrics = ("macro_f1", "accuracy", "balanced_accuracy", "weighted_f1", "f1", "mcc", "roc_auc", "log_loss")

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels

    def describe(self, inputs: str, targets: np.ndarray) -> list[str]:
        return [f"Task: classification of {inputs} into {self.width} classes", f"Classes: {self._shares(targets)}"]
