"""A random forest on word counts. scikit-learn grows the trees, which are kept and walked as plain arrays."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from tunery_trainables.config import Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Family, Progress, Space, State
from tunery_trainables.features.ngrams import WHOLE_TEXTS, count_ngrams, longest_text
from tunery_trainables.training.weighting import WeightedConfig, row_weights

LEAF = -1
PAIRS_AT_ONCE = 100_000  # of a row and a tree, which bounds memory in prediction
SCORES_AT_ONCE = 2_000_000  # likewise
MANY_CLASSES = 100  # scikit-learn keeps a number for each class in each node, so more classes get shorter codes
CODE_LENGTH = 8


@dataclass(frozen=True, kw_only=True)
class ForestConfig(WeightedConfig):
    words: int = field(default=1, metadata={"ge": 1, "le": 5})
    trees: int = field(default=100, metadata={"ge": 1})
    leaf_rows: int = field(default=1, metadata={"ge": 1})  # the fewest that a leaf may have


class Forest(Family):
    Config = ForestConfig
    seeded = True
    max_rows = 50_000
    longest: int | None = None  # characters that are read of a text

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {"words": [1, 2], "leaf_rows": [1, 2, 5]}

    @classmethod
    def cost(cls, config: ForestConfig, workload: Workload) -> Cost:
        sequences = workload.problem.sequences
        depth = (workload.rows * sequences) ** 0.5  # trees on sparse counts grow lopsided
        if workload.problem.outputs > MANY_CLASSES:  # a split then takes off few classes
            depth = max(depth, workload.problem.outputs / 2)
        steps = config.trees * sequences * depth
        return Cost(train=steps * 1e-7 * config.words, predict=steps * 5e-8)

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # prediction does without them

        counts, targets = self._count(train), self.problem.targets(train)
        columns = np.union1d(counts.indices, [0])  # never none, even if all texts are empty
        by_row = counts[:, columns]
        features = by_row.tocsc()
        weights = row_weights(self.config.class_weights, self.problem, targets)
        random, trees, outputs = np.random.RandomState(seed), list[State](), self.problem.outputs
        if self.problem.classes:
            ideal = sparse.csr_matrix(
                (np.ones(len(targets)), targets, np.arange(len(targets) + 1)), (len(targets), outputs)
            )
        else:  # a sequence has one score: a number, or how likely its option is the answer
            targets, weights = self.problem.ideal(targets).ravel(), np.ones(counts.shape[0])
            ideal = sparse.csr_matrix(targets[:, None].astype(float))
        options = {"max_features": "sqrt", "min_samples_leaf": self.config.leaf_rows, "random_state": random}
        while len(trees) < self.config.trees and not (trees and time.monotonic() > deadline):
            drawn = weights * np.bincount(random.randint(len(targets), size=len(targets)), minlength=len(targets))
            if outputs > MANY_CLASSES:  # the variance of random codes is Gini impurity, on average
                codes = random.normal(size=(outputs, CODE_LENGTH))
                tree = DecisionTreeRegressor(**options).fit(features, codes[targets], drawn)
            elif self.problem.classes:
                tree = DecisionTreeClassifier(**options).fit(features, targets, drawn)
            else:
                tree = DecisionTreeRegressor(**options).fit(features, targets, drawn)
            trees.append(self._arrays(tree.tree_, tree.apply(by_row), ideal, drawn))
        self.forest = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]} | {"columns": columns}
        yield Progress(1.0, self.predict(validation), share=len(trees) / self.config.trees)

    def state(self) -> State:
        return self.forest | ({} if self.longest else WHOLE_TEXTS)

    def restore(self, state: State) -> None:
        self.forest, self.longest = state, longest_text(state)

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        forest = self.forest
        features = self._count(examples)[:, forest["columns"]].sorted_indices()
        answers = sparse.csr_matrix(
            (forest["values"], forest["outputs"], np.append(0, np.cumsum(forest["value_counts"]))),
            (len(forest["feature"]), self.problem.outputs),
        )
        problem, sequences = self.problem, self.problem.sequences
        size = max(1, min(PAIRS_AT_ONCE // (len(forest["nodes"]) * sequences), SCORES_AT_ONCE // problem.width))
        predictions = np.empty((len(examples), problem.width), np.float32)
        for start in range(0, len(examples), size):
            votes = self._leaves(features[start * sequences : (start + size) * sequences]) @ answers
            predictions[start : start + size] = problem.normalise(votes.toarray())
        return predictions

    def _count(self, examples: Sequence[Example]) -> Any:
        return count_ngrams(examples, self.config.words, characters=False, longest=self.longest)

    def _arrays(self, tree: Any, leaves: np.ndarray, ideal: Any, weights: np.ndarray) -> State:
        """A leaf holds the mean `ideal` prediction of its rows, which is mostly a single class.

        A node's children are given as steps from it, so that trees can be laid end to end.
        """
        is_leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
        shares = weights / tree.weighted_n_node_samples[leaves]
        values = sparse.csr_matrix((shares, (leaves, np.arange(len(leaves)))), (len(nodes), len(leaves))) @ ideal
        return {
            "nodes": np.array([tree.node_count]),
            "feature": np.where(is_leaf, LEAF, tree.feature).astype(np.int32),
            "threshold": tree.threshold.astype(np.float32),
            "steps": np.column_stack([tree.children_left - nodes, tree.children_right - nodes]).astype(np.int32),
            "values": values.data.astype(np.float32),
            "outputs": values.indices.astype(np.int32),
            "value_counts": np.diff(values.indptr).astype(np.int32),
        }

    def _leaves(self, features: Any) -> Any:
        """A sparse matrix that gives each row an equal share of the leaf that it reaches in each tree."""
        sizes, feature, threshold, steps = (self.forest[it] for it in ("nodes", "feature", "threshold", "steps"))
        rows = np.repeat(np.arange(features.shape[0]), len(sizes))
        nodes = np.tile(np.cumsum(sizes) - sizes, features.shape[0])
        moving = np.arange(len(nodes))
        while len(moving := moving[feature[nodes[moving]] != LEAF]):
            at = nodes[moving]
            goes_right = np.asarray(features[rows[moving], feature[at]]).ravel() > threshold[at]
            nodes[moving] += steps[at, goes_right.astype(int)]
        return sparse.csr_matrix((np.full(len(rows), 1 / len(sizes)), (rows, nodes)), (features.shape[0], len(feature)))


FAMILY = Forest
