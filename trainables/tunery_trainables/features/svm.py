"""A linear support vector machine with the squared hinge loss, fitted by scikit-learn."""

import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from tunery_trainables.features.linear import LinearHead

LEAST_PASSES, MOST_PASSES = 3, 30  # one gives a poor model, and about ten converge
SECONDS_PER_VALUE = 4e-9  # in one pass for one class
SHARPNESS = 4.0  # margins times this are roughly logits; the best factor ran from 1.5 to 8 on nine data sets


def fit_svm(
    features: Any, targets: np.ndarray, weights: np.ndarray, classes: int, c: float, deadline: float
) -> LinearHead:
    """One class against the rest, on sparse features. The head's scores are logits."""
    from sklearn.exceptions import ConvergenceWarning  # prediction does without them
    from sklearn.svm import LinearSVC

    # scikit-learn leaves out a class that has no row, so each gets an empty one that hardly counts.
    absent = np.setdiff1d(np.arange(classes), targets)
    if len(absent):
        features = sparse.vstack([features, sparse.csr_matrix((len(absent), features.shape[1]))], format="csr")
        targets, weights = np.append(targets, absent), np.append(weights, np.full(len(absent), 1e-6))

    # The solver cannot be interrupted, so it is given the passes that fit before the deadline.
    seconds_per_pass = SECONDS_PER_VALUE * (features.nnz + len(targets)) * (classes if classes > 2 else 1)
    passes = int(np.clip((deadline - time.monotonic()) / seconds_per_pass, LEAST_PASSES, MOST_PASSES))
    solver = LinearSVC(C=c, dual=True, tol=0.1, max_iter=passes, random_state=0)  # liblinear's own tolerance
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")  # few rows a class look like regression to it
        solver.fit(features, targets, sample_weight=weights)

    weight, bias = solver.coef_.T, solver.intercept_
    if classes == 2:
        weight, bias = weight * [-1, 1], bias * [-1, 1]
    share = 1.0 if solver.n_iter_ < passes else passes / MOST_PASSES
    return LinearHead((SHARPNESS * weight).astype(np.float32, order="C"), (SHARPNESS * bias).astype(np.float32), share)
