"""A linear model on word and character n-grams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tunery_trainables.config import Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Family, Progress, Space, State
from tunery_trainables.features.linear import LinearHead
from tunery_trainables.features.ngrams import BUCKETS, count_ngrams
from tunery_trainables.training.weighting import WeightedConfig, row_weights

MAX_WEIGHTS = 2_000_000  # features times classes: bounds the solver's time and memory


@dataclass(frozen=True, kw_only=True)
class NgramConfig(WeightedConfig):
    words: int = field(default=2, metadata={"ge": 1, "le": 5})
    characters: bool = True
    features: Literal["tfidf", "binary"] = "tfidf"
    c: float = field(default=3.0, metadata={"gt": 0})


class Ngram(Family):
    Config = NgramConfig
    max_rows = 200_000

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {"words": [1, 2], "characters": [True, False], "c": {"low": 0.2, "high": 50.0, "log": True}}

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        # Words alone give a large file its first model in seconds.
        return [{"characters": False}, {}] if workload.rows > 10_000 else [{}]

    @classmethod
    def cost(cls, config: NgramConfig, workload: Workload) -> Cost:
        ngrams = workload.tokens * (config.words + 8 * config.characters)
        counting = workload.tokens * 2e-6 * (1 + config.characters)
        return Cost(train=counting + ngrams * 5e-8 * (2 + workload.problem.outputs), predict=counting)

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        counts = self._count(train)
        rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
        # An n-gram seen once helps only when there is little else to go on.
        useful = np.flatnonzero(rows_with >= (1 if len(train) < 1000 else 2))
        commonest = np.argsort(-rows_with[useful], kind="stable")[: MAX_WEIGHTS // self.problem.outputs]
        self.columns = np.sort(useful[commonest])
        self.idf = (np.log((1 + counts.shape[0]) / (1 + rows_with[self.columns])) + 1).astype(np.float32)
        targets = self.problem.training_targets(train)
        weights = row_weights(self.config.class_weights, self.problem, targets)
        self.head = LinearHead.fit(self._weigh(counts), targets, weights, self.problem, self.config.c, deadline)
        yield Progress(1.0, self.predict(validation))

    def state(self) -> State:
        return {"columns": self.columns, "idf": self.idf} | self.head.state()

    def restore(self, state: State) -> None:
        self.columns, self.idf, self.head = state["columns"], state["idf"], LinearHead.restore(state)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.head.predict(self._weigh(self._count(examples)), self.problem)

    def _count(self, examples: Sequence[Example]) -> Any:
        return count_ngrams(examples, self.config.words, self.config.characters)

    def _weigh(self, counts: Any) -> Any:
        features = counts[:, self.columns]
        if self.config.features == "binary":
            return features.sign()
        features.data = (1 + np.log(features.data)) * self.idf[features.indices]
        # Each block gets unit length, or the many character n-grams would drown the words.
        blocks = counts.shape[1] // BUCKETS
        rows = np.repeat(np.arange(features.shape[0], dtype=np.int32), np.diff(features.indptr))
        cells = rows * blocks + (self.columns // BUCKETS).astype(np.int32)[features.indices]
        features.data /= np.sqrt(np.bincount(cells, features.data**2)).astype(np.float32)[cells]
        return features


FAMILY = Ngram
