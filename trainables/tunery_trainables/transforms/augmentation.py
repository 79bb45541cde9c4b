"""Add a training row for each text in a training-only column, such as a paraphrase or a revision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import mark
from tunery_trainables.preconditions import Given, extra


@dataclass(frozen=True, kw_only=True)
class AugmentationConfig(Config):
    augment: str | None = None  # the column whose text stands in for the row's own
    augment_label: str | None = None  # the class of the added rows, if not that of their originals


class Augmentation(Transform):
    Config = AugmentationConfig
    order = 10

    @classmethod
    def check(cls, config: AugmentationConfig, given: Given) -> None:
        if not given.train[0].segments:
            raise InputError("augment replaces a row's text, and these rows have only options. Remove it.")
        given.require_extra("augment", str(config.augment))
        if config.augment_label is not None:
            given.require_label("augment_label", config.augment_label)

    @classmethod
    def resize(cls, config: AugmentationConfig, workload: Workload) -> Workload:
        return workload._replace(rows=2 * workload.rows)

    def resample(self, train: Sequence[Example], random: np.random.Generator) -> Sequence[Example]:
        return [*train, *(self._variant(row, text) for row in train if (text := extra(row, self.config.augment)))]

    def _variant(self, row: Example, text: str) -> Example:
        text, spans = mark(text, [row.segments[0][start:end] for start, end in row.spans])
        variant = row._replace(segments=(text, *row.segments[1:]), spans=spans)
        if self.config.augment_label is None:
            return variant
        # The original's finer label does not hold for a row of another class.
        return variant._replace(target=self.problem.labels.index(self.config.augment_label), extras=())


TRANSFORM = Augmentation
