"""Add each class's name as one more training row, which tells much where a class has few."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Space
from tunery_trainables.preconditions import Given

FEW_ROWS = 30  # a class; among more, one row counts for nothing
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, kw_only=True)
class ClassNamesConfig(Config):
    class_names: bool = False


class ClassNames(Transform):
    Config = ClassNamesConfig
    order = 12

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        few = workload.rows < FEW_ROWS * len(workload.problem.classes)
        return [{"class_names": True} if few and workload.segments == 1 and not workload.spans else {}]

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return cls.starts(workload)[0]

    @classmethod
    def check(cls, config: ClassNamesConfig, given: Given) -> None:
        given.require_classes("class_names")
        if len(given.train[0].segments) != 1 or given.train[0].spans:
            raise InputError("class_names needs rows of one text, without spans. Remove it.")

    @classmethod
    def resize(cls, config: ClassNamesConfig, workload: Workload) -> Workload:
        return workload._replace(rows=workload.rows + workload.problem.width)

    def resample(self, train: Sequence[Example], random: np.random.Generator) -> Sequence[Example]:
        texts = [_WORD_BREAK.sub(" ", name).strip().lower() for name in self.problem.classes]
        # A class that is only numbered has no name to learn from.
        return [*train, *(Example("", (text,), n) for n, text in enumerate(texts) if any(map(str.isalpha, text)))]


TRANSFORM = ClassNames
