"""A linear head for very many classes, whose time and memory grow with the rows and not with the classes.

A class has weights only for the features of its own rows, and a row is told apart only from a shortlist of rivals.
"""

import time
from typing import Any

import numpy as np
from scipy import sparse

from tunery_trainables.features.linear import LinearHead
from tunery_trainables.features.svm import SHARPNESS, fit_svm
from tunery_trainables.problems.choice import MultipleChoice

SHORTEST, LONGEST = 4, 16  # classes on a row's shortlist
TELLING_FEATURES = 16  # of a row, by which its rivals are found
MOST_WEIGHTS = 2_000_000
MOST_VALUES = 30_000_000  # of the features, times the length of a shortlist
VALUES_AT_ONCE = 100_000  # of the features, which bounds memory
CENTROIDS_SHARE = 0.1  # of the whole work


def shortlist_length(values: float) -> int:
    """For features that have this many values other than zero."""
    return int(np.clip(MOST_VALUES / max(values, 1), SHORTEST, LONGEST))


def fit_on_shortlists(
    features: Any, targets: np.ndarray, weights: np.ndarray, classes: int, c: float, deadline: float, *, hinge: bool
) -> LinearHead:
    """Recast classification as a choice among each row's shortlist, which a solver for one output can fit."""
    answers = targets if targets.ndim == 1 else targets.argmax(axis=1)
    centroids, bias = _centroids(features, answers, classes), np.zeros(classes, np.float32)
    found = _shortlists(features, answers, centroids, deadline)
    if found is None:  # the nearest centroid is a fair model already
        return LinearHead(SHARPNESS * centroids.T.tocsr(), bias, CENTROIDS_SHARE)

    shortlists, lines = found
    length = shortlists.shape[1]
    is_answer = shortlists == answers[:, None]
    if hinge:
        head = fit_svm(lines, is_answer.ravel().astype(int), np.repeat(weights, length), 2, c, deadline)
    else:
        ideal = is_answer if targets.ndim == 1 else np.take_along_axis(targets, shortlists, axis=1)
        choice = MultipleChoice(tuple(map(str, range(length))))
        head = LinearHead.fit(lines, ideal / ideal.sum(axis=1, keepdims=True), weights, choice, c, deadline)
    weight = sparse.csr_matrix((head.weight[:, -1], centroids.indices, centroids.indptr), centroids.shape)
    return LinearHead(weight.T.tocsr(), bias, head.share)


def _centroids(features: Any, answers: np.ndarray, classes: int) -> Any:
    """A line of unit length for each class. It keeps its largest values, as many as its part of the rows earns it."""
    from sklearn.preprocessing import normalize  # prediction does without it

    rows = len(answers)
    members = sparse.csr_matrix((np.ones(rows, np.float32), (answers, np.arange(rows))), (classes, rows))
    sums, kept = members @ features, np.diff(members.indptr).astype(np.int64) * MOST_WEIGHTS // rows
    return normalize(_largest(sums, kept) if sums.nnz > MOST_WEIGHTS else sums).sorted_indices()


def _shortlists(features: Any, answers: np.ndarray, centroids: Any, deadline: float) -> tuple[np.ndarray, Any] | None:
    """Each row's own class and those that it resembles most, and their `_lines`. None if the deadline comes first."""
    rows, classes, length = len(answers), centroids.shape[0], shortlist_length(features.nnz)
    suggested = _largest(centroids.T.tocsr(), 2 * length)  # by each feature
    numbers = centroids.astype(np.int32)  # of the weights, from one on
    numbers.data = np.arange(1, numbers.nnz + 1, dtype=np.int32)

    # Random classes fill up the shortlist of a row that resembles few others.
    shortlists = (answers[:, None] + np.random.default_rng(0).integers(1, classes, (rows, length))) % classes
    shortlists[:, 0] = answers
    lines, size = [], max(1, VALUES_AT_ONCE * rows // features.nnz)
    for start in range(0, rows, size):
        if time.monotonic() > deadline:
            return None
        part, lists = features[start : start + size], shortlists[start : start + size]
        likeness = _largest(part, TELLING_FEATURES) @ suggested
        likeness.data[likeness.indices == lists[_rows(likeness), 0]] = 0
        likeness.eliminate_zeros()
        rivals = _largest(likeness, length - 1)
        lists[_rows(rivals), 1 + _places(rivals)] = rivals.indices
        lines.append(_lines(part, lists, numbers))
    return shortlists, sparse.vstack(lines, format="csr")


def _lines(features: Any, shortlists: np.ndarray, numbers: Any) -> Any:
    """Each row once for each of its classes, with its values moved to the columns of that class's weights."""
    lines = features[np.repeat(np.arange(len(shortlists)), shortlists.shape[1])]
    found = np.asarray(numbers[shortlists.ravel()[_rows(lines)], lines.indices]).ravel() if lines.nnz else lines.indices
    moved = sparse.csr_matrix(
        (lines.data * (found > 0), np.maximum(found - 1, 0), lines.indptr), (lines.shape[0], numbers.nnz)
    )
    moved.eliminate_zeros()
    return moved.copy()  # which frees the room that the zeros took


def _largest(matrix: Any, count: int | np.ndarray) -> Any:
    """A matrix of positive values, with only the `count` largest of each row."""
    rows, kept = _rows(matrix), np.minimum(np.diff(matrix.indptr), count)
    by_row_then_size = np.argsort(rows + 1 / (2 + matrix.data.astype(float)))  # one key sorts quicker than two
    order, ends = by_row_then_size[_places(matrix) < kept[rows]], np.append(0, np.cumsum(kept))
    return sparse.csr_matrix((matrix.data[order], matrix.indices[order], ends), matrix.shape)


def _rows(matrix: Any) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def _places(matrix: Any) -> np.ndarray:
    """How many stored values come before each one in its row."""
    return np.arange(matrix.nnz) - matrix.indptr[_rows(matrix)]
