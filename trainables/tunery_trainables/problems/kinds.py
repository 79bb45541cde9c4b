"""Each problem by the kind that files know it by."""

from collections.abc import Mapping
from typing import Any

from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.choice import MultipleChoice
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression

PROBLEMS: dict[str, type[Problem]] = {it.kind: it for it in (Classification, MultipleChoice, Regression)}


def load_problem(stored: Mapping[str, Any]) -> Problem:
    return PROBLEMS[stored["kind"]](tuple(stored["labels"]))
