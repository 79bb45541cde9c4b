"""A linear head for very many classes, whose time and memory grow with the rows and not with the classes.

A class has weights only for the features of its own rows, and a row is told apart only from a shortlist of rivals.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tunery_trainables.features.linear import LinearHead
from tunery_trainables.features.svm import fit_svm
from tunery_trainables.problems.choice import MultipleChoice

SHORTEST, LONGEST = 4, 16  # classes on a row's shortlist
MOST_VALUES = 50_000_000  # of the features, times the length of a shortlist
VALUES_AT_ONCE = 100_000  # of the features, which bounds memory


def shortlist_length(values: float) -> int:
    """For features that have this many values other than zero."""
    return int(np.clip(MOST_VALUES / max(values, 1), SHORTEST, LONGEST))


class Shortlists(NamedTuple):
    """Classification recast as a choice among each row's shortlist, of which its own class is the first."""

    classes: np.ndarray  # (rows, length)
    features: Any  # a line for each class of each shortlist, and a column for each weight
    support: Any  # (classes, original features): where the weights lie

    @classmethod
    def of(cls, features: Any, targets: np.ndarray, classes: int) -> "Shortlists":
        from sklearn.preprocessing import normalize  # prediction does without it

        rows, length = len(targets), shortlist_length(features.nnz)
        members = sparse.csr_matrix((np.ones(rows, np.float32), (targets, np.arange(rows))), (classes, rows))
        centroids = normalize(members @ features).sorted_indices()
        pointers = _largest(centroids.T.tocsr(), 2 * length)  # from each feature to the classes that it suggests most
        numbers = centroids.astype(np.int32)
        numbers.data = np.arange(1, numbers.nnz + 1, dtype=np.int32)

        # Random classes fill up the shortlist of a row that resembles few others.
        shortlists = (targets[:, None] + np.random.default_rng(0).integers(1, classes, (rows, length))) % classes
        shortlists[:, 0] = targets
        lines, size = [], max(1, VALUES_AT_ONCE * rows // max(features.nnz, 1))
        for start in range(0, rows, size):
            part, lists = features[start : start + size], shortlists[start : start + size]
            likeness = _largest(part, LONGEST) @ pointers
            likeness.data[likeness.indices == lists[_rows(likeness), 0]] = 0
            likeness.eliminate_zeros()
            rivals = _largest(likeness, length - 1)
            lists[_rows(rivals), 1 + _places(rivals)] = rivals.indices
            lines.append(_lines(part, lists, numbers))
        return cls(shortlists, sparse.vstack(lines, format="csr"), centroids)

    def fit_logistic(self, targets: np.ndarray, weights: np.ndarray, c: float, deadline: float) -> LinearHead:
        rows, length = self.classes.shape
        if targets.ndim == 1:
            answers = np.zeros(rows, int)
        else:  # a teacher's probabilities
            answers = np.take_along_axis(targets, self.classes, axis=1)
            answers /= answers.sum(axis=1, keepdims=True)
        choice = MultipleChoice(tuple(map(str, range(length))))
        head = LinearHead.fit(self.features, answers, weights, choice, c, deadline)
        return self._by_class(head.weight[:, 0], head.share)

    def fit_svm(self, weights: np.ndarray, c: float, deadline: float) -> LinearHead:
        is_own = (self.classes == self.classes[:, :1]).ravel().astype(int)
        head = fit_svm(self.features, is_own, np.repeat(weights, self.classes.shape[1]), 2, c, deadline)
        return self._by_class(head.weight[:, 1], head.share)

    def _by_class(self, values: np.ndarray, share: float) -> LinearHead:
        weight = sparse.csr_matrix((values, self.support.indices, self.support.indptr), self.support.shape)
        return LinearHead(weight.T.tocsr(), np.zeros(weight.shape[0], np.float32), share)


def _lines(features: Any, shortlists: np.ndarray, numbers: Any) -> Any:
    """Each row once for each of its classes, with its values moved to the columns of that class's weights."""
    lines = features[np.repeat(np.arange(len(shortlists)), shortlists.shape[1])]
    found = np.asarray(numbers[shortlists.ravel()[_rows(lines)], lines.indices]).ravel() if lines.nnz else lines.indices
    moved = sparse.csr_matrix(
        (lines.data * (found > 0), np.maximum(found - 1, 0), lines.indptr), (lines.shape[0], numbers.nnz)
    )
    moved.eliminate_zeros()
    return moved.copy()  # which frees the room that the zeros took


def _largest(matrix: Any, count: int) -> Any:
    """A matrix of positive values, with only the `count` largest of each row."""
    order = np.argsort(_rows(matrix) + 1 / (2 + matrix.data.astype(float)))[_places(matrix) < count]
    ends = np.append(0, np.cumsum(np.minimum(np.diff(matrix.indptr), count)))
    return sparse.csr_matrix((matrix.data[order], matrix.indices[order], ends), matrix.shape)


def _rows(matrix: Any) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def _places(matrix: Any) -> np.ndarray:
    """How many stored values come before each one in its row."""
    return np.arange(matrix.nnz) - matrix.indptr[_rows(matrix)]
