"""Frozen embeddings under a linear head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tunery_trainables.bases.linear import HeadOnBackbone
from tunery_trainables.config import Workload
from tunery_trainables.encoders.config import EncoderConfig
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Progress, Space
from tunery_trainables.features.linear import MOST_SCORES, LinearHead
from tunery_trainables.training.weighting import WeightedConfig, row_weights

HEAD_SECONDS = 4e-9  # per row, feature and class, over all of the solver's steps


@dataclass(frozen=True, kw_only=True)
class ProbeConfig(WeightedConfig, EncoderConfig):
    c: float = field(default=5.0, metadata={"gt": 0})


class Probe(HeadOnBackbone):
    Config = ProbeConfig
    max_rows = 50_000

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {
            "c": {"low": 0.1, "high": 100.0, "log": True},
            "pooling": "spans" if workload.spans else "mean",
        }

    @classmethod
    def cost(cls, config: ProbeConfig, workload: Workload) -> Cost:
        forward = config.forward_flops(workload)
        solving = HEAD_SECONDS * workload.backbone.width * min(workload.problem.width, MOST_SCORES / workload.rows)
        return Cost(forward / workload.training_flops + solving, forward / workload.prediction_flops)

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        targets = self.problem.training_targets(train)
        weights = row_weights(self.config.class_weights, self.problem, targets)
        features, validation_features = (
            self._features(train, fast=True),
            self._features(validation, fast=True),
        )
        self.head = LinearHead.fit_dense(features, targets, weights, self.problem, self.config.c, deadline)
        yield Progress(1.0, self.head.predict(validation_features, self.problem), share=self.head.share)

    def embed(self, examples: Sequence[Example], fast: bool) -> np.ndarray:
        """Vectors of shape (sequences, segments, width): each text is embedded alone."""
        from tunery_trainables.features.sentence_vectors import sentence_vectors  # brings torch

        config = self.config
        reading = EncoderConfig(pooling=config.pooling, max_length=config.max_length, truncation=config.truncation)
        return sentence_vectors(self.backbone, reading, examples, self.device, fast)

    def _features(self, examples: Sequence[Example], fast: bool) -> np.ndarray:
        vectors = self.embed(examples, fast)
        if vectors.shape[1] == 1:
            return vectors[:, 0]
        # A linear head cannot compare two vectors unless it is shown how they differ and where they agree.
        first, second = (vectors / (np.linalg.norm(vectors, axis=2, keepdims=True) + 1e-9)).transpose(1, 0, 2)
        agreement = first * second
        cosine = agreement.sum(axis=1, keepdims=True)
        return np.hstack([first, second, abs(first - second), agreement * first.shape[1] ** 0.5, cosine])


FAMILY = Probe
