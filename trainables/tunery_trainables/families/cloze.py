"""A linear head on how likely a masked language model finds the marked words, or else the whole text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tunery_trainables.bases.linear import HeadOnBackbone
from tunery_trainables.config import Workload
from tunery_trainables.encoders.config import LengthConfig
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Progress
from tunery_trainables.features.linear import LinearHead
from tunery_trainables.preconditions import Given
from tunery_trainables.training.weighting import WeightedConfig, row_weights

if TYPE_CHECKING:
    from tunery_trainables.features.likelihood import MaskedWordScorer

ENOUGH_ROWS = 2000  # for a head on ten features


@dataclass(frozen=True, kw_only=True)
class ClozeConfig(WeightedConfig, LengthConfig):
    passes: int = field(default=4, metadata={"ge": 1})  # over a text without spans; each hides every nth token


class Cloze(HeadOnBackbone):
    Config = ClozeConfig

    @classmethod
    def check(cls, config: ClozeConfig, given: Given) -> None:
        if given.backbone and not given.backbone.word_head.exists():
            raise InputError(
                f"cloze needs a masked language model with its head, and {given.backbone.name} has none. "
                "Give it a `model` such as FacebookAI/roberta-base."
            )

    @classmethod
    def cost(cls, config: ClozeConfig, workload: Workload) -> Cost:
        forward = config.forward_flops(workload) * (1 if workload.spans else config.passes)
        share = min(1, ENOUGH_ROWS / workload.rows)
        return Cost(forward * share / workload.training_flops, forward / workload.prediction_flops)

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        train = _some_groups(train)
        features, targets = self._features(train, fast=True), self.problem.training_targets(train)
        weights = row_weights(self.config.class_weights, self.problem, targets)
        spread = features.std(axis=0) + 1e-3
        head = LinearHead.fit_dense(features / spread, targets, weights, self.problem, 10.0, deadline)
        self.head = LinearHead(head.weight / spread[:, None], head.bias)
        yield Progress(1.0, self.head.predict(self._features(validation, fast=True), self.problem), share=head.share)

    @cached_property
    def _scorer(self) -> "MaskedWordScorer":
        from tunery_trainables.features.likelihood import MaskedWordScorer  # brings torch

        return MaskedWordScorer(self.backbone, self.device)

    def _features(self, examples: Sequence[Example], fast: bool) -> np.ndarray:
        tokens = tokenise(self.backbone, examples, self.config.max_length, self.config.truncation)
        return self._scorer.features(tokens, None if examples[0].spans else self.config.passes, fast)


def _some_groups(train: Sequence[Example]) -> list[Example]:
    """Whole groups where they are small, as the fillers of one blank cost little more than one of them."""
    groups = np.unique([row.group for row in train], return_inverse=True)[1]
    units = groups if groups.max() >= len(train) / 10 else np.arange(len(train))
    turns = np.random.default_rng(0).permutation(len(train))[units]
    return [train[row] for row in np.sort(np.argsort(turns, kind="stable")[:ENOUGH_ROWS])]


FAMILY = Cloze
