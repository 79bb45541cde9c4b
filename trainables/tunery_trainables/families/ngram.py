"""A linear model on word and character n-grams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tunery_trainables.config import Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Family, Progress, Space, State
from tunery_trainables.features.linear import LinearHead
from tunery_trainables.features.ngrams import BUCKETS, WHOLE_TEXTS, count_ngrams, longest_text
from tunery_trainables.features.shortlist import fit_on_shortlists, shortlist_length
from tunery_trainables.features.svm import fit_svm
from tunery_trainables.preconditions import Given
from tunery_trainables.training.weighting import WeightedConfig, row_weights

# Features times classes, which bounds a solver's time and memory. L-BFGS holds some twenty copies of them.
MOST_WEIGHTS = {"logistic": 2_000_000, "hinge": 8_000_000}
MANY_CLASSES = 100  # with more, the weights are sparse, and each class keeps its own features
LONG_TEXT = 100  # tokens, from which on character n-grams take most of the time and add little
FEW_ROWS, FEW_ROWS_A_CLASS = 1000, 5
SMALL_FILE = 15_000  # tokens, whose character n-grams take under a tenth of a second


@dataclass(frozen=True, kw_only=True)
class NgramConfig(WeightedConfig):
    words: int = field(default=2, metadata={"ge": 1, "le": 5})
    characters: bool = True
    features: Literal["tfidf", "binary"] = "tfidf"
    loss: Literal["logistic", "hinge"] = "logistic"
    c: float = field(default=3.0, metadata={"gt": 0})


class Ngram(Family):
    """Logistic regression, ridge regression or a support vector machine on hashed n-grams."""

    Config = NgramConfig
    max_rows = 200_000
    longest: int | None = None  # characters that are read of a text

    @classmethod
    def space(cls, workload: Workload) -> Space:
        space: Space = {"words": [1, 2], "characters": [True, False], "c": {"low": 0.2, "high": 50.0, "log": True}}
        return space | ({"loss": "hinge"} if workload.problem.classes else {})

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        hinge = {"loss": "hinge", "c": 1.0} if workload.problem.classes else {}
        words_alone, with_characters = hinge | {"characters": False}, hinge | {"characters": True}
        if workload.tokens > LONG_TEXT * workload.problem.sequences:
            return [words_alone]
        if workload.rows * workload.tokens < SMALL_FILE:
            return [with_characters]
        return [words_alone, with_characters]  # the first is five times as quick, the second about two points better

    @classmethod
    def cost(cls, config: NgramConfig, workload: Workload) -> Cost:
        outputs, ngrams = workload.problem.outputs, workload.tokens * (config.words + 8 * config.characters)
        counting = workload.tokens * (5e-7 * config.words + 2e-6 * config.characters)
        if outputs > MANY_CLASSES:
            solving = ngrams * 3e-7 * shortlist_length(ngrams * workload.rows)
        elif config.loss == "hinge":
            solving = ngrams * 3e-8 * outputs
        else:
            solving = ngrams * 5e-8 * (2 + outputs)
        return Cost(train=counting + solving, predict=counting + ngrams * 1.3e-9 * outputs)

    @classmethod
    def check(cls, config: NgramConfig, given: Given) -> None:
        if config.loss == "hinge" and not given.problem.classes:
            raise InputError("loss: hinge needs a task with classes. Remove it.")

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        counts = self._count(train)
        rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
        self.columns = self._useful_columns(train, rows_with)
        self.idf = (np.log((1 + counts.shape[0]) / (1 + rows_with[self.columns])) + 1).astype(np.float32)
        self.unknown_idf = np.float32(np.log(1 + counts.shape[0]) + 1)
        self.head = self._fit_head(self._weigh(counts), train, deadline)
        yield Progress(1.0, self.predict(validation), share=self.head.share)

    def state(self) -> State:
        columns = {"columns": self.columns, "idf": self.idf, "unknown_idf": np.array(self.unknown_idf)}
        return columns | self.head.state() | ({} if self.longest else WHOLE_TEXTS)

    def restore(self, state: State) -> None:
        self.columns, self.idf, self.head = state["columns"], state["idf"], LinearHead.restore(state)
        self.longest, self.unknown_idf = longest_text(state), np.float32(state.get("unknown_idf", 0))  # 0 in format 1

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self.head.predict(self._weigh(self._count(examples)), self.problem)

    def _useful_columns(self, train: Sequence[Example], rows_with: np.ndarray) -> np.ndarray:
        """What one row alone has is left out, so that it cannot be looked up in the model.

        The exception is single words when rows are scarce, where leaving them out costs up to six points.
        """
        outputs, useful = self.problem.outputs, rows_with > 1
        if len(train) < max(FEW_ROWS, FEW_ROWS_A_CLASS * outputs):
            useful[count_ngrams(train, 1, characters=False).indices] = True
        columns = np.flatnonzero(useful)
        if outputs > MANY_CLASSES:
            return columns
        commonest = np.argsort(-rows_with[columns], kind="stable")[: MOST_WEIGHTS[self.config.loss] // outputs]
        return np.sort(columns[commonest])

    def _fit_head(self, features: Any, train: Sequence[Example], deadline: float) -> LinearHead:
        problem, c, hinge = self.problem, self.config.c, self.config.loss == "hinge"
        targets = problem.training_targets(train)
        weights = row_weights(self.config.class_weights, problem, targets)
        if not features.nnz:  # all texts are empty, which scikit-learn refuses
            return LinearHead.fit(features, targets, weights, problem, c, deadline)
        if problem.outputs > MANY_CLASSES:
            return fit_on_shortlists(features, targets, weights, problem.outputs, c, deadline, hinge=hinge)
        if hinge:
            return fit_svm(features, problem.targets(train), weights, problem.outputs, c, deadline)
        return LinearHead.fit(features, targets, weights, problem, c, deadline)

    def _count(self, examples: Sequence[Example]) -> Any:
        return count_ngrams(examples, self.config.words, self.config.characters, self.longest)

    def _weigh(self, counts: Any) -> Any:
        features = counts[:, self.columns]
        if self.config.features == "binary":
            return features.sign()
        blocks, feature_blocks = counts.shape[1] // BUCKETS, (self.columns // BUCKETS)[features.indices]
        cells, frequency = _cells(features, feature_blocks, blocks), 1 + np.log(features.data)
        features.data = frequency * self.idf[features.indices]
        # Each block gets unit length, or the many character n-grams would drown the words. N-grams that the model
        # lacks count towards it, or a new row's few known ones would weigh far more than they did in training.
        size = counts.shape[0] * blocks
        every = np.bincount(_cells(counts, counts.indices // BUCKETS, blocks), (1 + np.log(counts.data)) ** 2, size)
        unknown = np.maximum(every - np.bincount(cells, frequency**2, size), 0) * self.unknown_idf**2
        features.data /= np.sqrt(np.bincount(cells, features.data**2, size) + unknown).astype(np.float32)[cells]
        return features


def _cells(matrix: Any, block_of_each: np.ndarray, blocks: int) -> np.ndarray:
    """A number for the row and the block of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)) * blocks + block_of_each


FAMILY = Ngram
