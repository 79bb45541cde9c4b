"""What a family or a transform may ask of a task before any training starts."""

from collections.abc import Sequence
from typing import NamedTuple

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import Example
from tunery_trainables.inputs.columns import name_key
from tunery_trainables.problems.base import Problem


class Given(NamedTuple):
    """What a task gives to learn from."""

    problem: Problem
    train: Sequence[Example]
    has_unlabelled: bool = False
    backbone: Backbone | None = None

    def absent_labels(self) -> list[str]:
        """The classes that no training row has."""
        present = {example.target for example in self.train}
        return [label for number, label in enumerate(self.problem.classes) if number not in present]

    def require_spans(self, parameter: str) -> None:
        if not self.train[0].spans:
            raise InputError(f"{parameter} needs marked spans. Name their columns as `spans`, or remove it.")

    def require_classes(self, parameter: str) -> None:
        if not self.problem.classes:
            raise InputError(f"{parameter} needs a task with classes. Remove it.")

    def require_label(self, parameter: str, label: str) -> None:
        self.require_classes(parameter)
        if label not in self.problem.labels:
            raise unknown(f"class in {parameter}", label, self.problem.labels)

    def require_extra(self, parameter: str, column: str) -> None:
        if not any(extra(example, column) for example in self.train):
            raise InputError(
                f"{parameter} reads the column {column!r}, in which no training row has a value. "
                "List the column under `extras`, and fill it."
            )


def extra(example: Example, column: str) -> str:
    """A row's value in a training-only column. Sampled and pseudo-labelled rows have none."""
    return next((value for name, value in example.extras if name_key(name) == name_key(column)), "")
