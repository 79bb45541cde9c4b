"""A linear head on fixed features, for classes, choices and numbers alike."""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from tunery_trainables.family import State
from tunery_trainables.problems.base import Problem

MOST_STEPS = 100
STOPPED = 99  # SciPy's status once a callback has ended the search
MOST_SCORES = 50_000_000  # rows times classes, of which each step of logistic regression holds several tables
SHRINKAGE = 5.0  # of the covariance within classes, in units of a feature's mean variance, at `c` = 1
SCORES_AT_ONCE = 2_000_000  # in prediction


@dataclass(frozen=True)
class LinearHead:
    """Scores that are `features @ weight + bias`."""

    weight: Any  # (features, outputs), dense or sparse
    bias: np.ndarray
    share: float = 1.0  # of the solver's steps, if the deadline stopped it

    @classmethod
    def fit(
        cls,
        features: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        problem: Problem,
        c: float,
        deadline: float,
    ) -> Self:
        """Logistic or ridge regression; `c` is the inverse penalty, as in scikit-learn.

        scikit-learn's own solvers cannot stop at a deadline, nor take a softmax across a row's options.
        """
        from scipy.optimize import minimize  # prediction does without it

        shape = (features.shape[1] + 1, problem.outputs)
        centre, spread = problem.scale(targets)
        ideal = ((problem.ideal(targets) - centre) / spread).astype(np.float32)

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            table = flat.reshape(shape).astype(np.float32)
            weight, bias = table[:-1], table[-1]
            predictions = problem.activate(features @ weight + bias)
            errors = ((predictions - ideal) * weights[:, None]).reshape(-1, problem.outputs)
            loss = weights @ problem.linear_loss(predictions, ideal) + np.square(weight).sum(dtype=float) / (2 * c)
            gradient = np.vstack([features.T @ errors + weight / c, errors.sum(axis=0)])
            return loss / len(targets), gradient.ravel().astype(float) / len(targets)

        def stop_at_deadline(_: np.ndarray) -> None:
            if time.monotonic() > deadline:
                raise StopIteration

        options = {"maxiter": MOST_STEPS, "ftol": 1e-5, "gtol": 1e-5, "maxcor": 5}
        start = np.zeros(shape).ravel()
        found = minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", callback=stop_at_deadline, options=options
        )
        table = found.x.reshape(shape) * spread
        share = found.nit / MOST_STEPS if found.status == STOPPED else 1.0
        return cls(table[:-1].astype(np.float32), (table[-1] + centre).astype(np.float32), share)

    @classmethod
    def fit_dense(
        cls, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, problem: Problem, c: float, deadline: float
    ) -> Self:
        """Fit on centred features of unit mean length, so that one `c` suits every encoder."""
        centre = features.mean(axis=0)
        length = float(np.sqrt(features.var(axis=0).sum())) or 1.0
        features = (features - centre) / length
        if problem.classes and len(features) * problem.outputs > MOST_SCORES:
            head = cls._discriminant(features, targets, weights, problem.outputs, c)
        else:
            head = cls.fit(features, targets, weights, problem, c, deadline)
        return cls(head.weight / length, head.bias - centre @ head.weight / length, head.share)

    @classmethod
    def _discriminant(
        cls, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int, c: float
    ) -> Self:
        """Linear discriminant analysis, which needs one pass and no score for each row and class."""
        rows, width = features.shape
        members = (
            targets.T * weights
            if targets.ndim > 1
            else sparse.csr_matrix((weights, (targets, np.arange(rows))), (classes, rows))
        )
        sizes = members @ np.ones(rows) + 1e-9  # a class may have no row
        means = members @ features / sizes[:, None]
        within = ((features.T * weights) @ features - (means.T * sizes) @ means) / sizes.sum()
        weight = np.linalg.solve(within + np.eye(width) * SHRINKAGE / (c * width), means.T)
        bias = np.log(sizes / sizes.sum()) - (means.T * weight).sum(axis=0) / 2
        return cls(weight.astype(np.float32), bias.astype(np.float32))

    @classmethod
    def restore(cls, state: State) -> Self:
        if "weight_ends" not in state:
            return cls(state["weight"], state["bias"])
        shape = (len(state["weight_ends"]) - 1, len(state["bias"]))
        return cls(
            sparse.csr_matrix((state["weight"], state["weight_outputs"], state["weight_ends"]), shape), state["bias"]
        )

    def state(self) -> State:
        weight = self.weight
        if not sparse.issparse(weight):
            return {"weight": weight, "bias": self.bias}
        return {
            "weight": weight.data,
            "weight_outputs": weight.indices,
            "weight_ends": weight.indptr,
            "bias": self.bias,
        }

    def predict(self, features: Any, problem: Problem) -> np.ndarray:
        predictions = np.empty((features.shape[0] // problem.sequences, problem.width), np.float32)
        size = max(1, SCORES_AT_ONCE // problem.width)
        for start in range(0, len(predictions), size):
            scores = features[start * problem.sequences : (start + size) * problem.sequences] @ self.weight
            predictions[start : start + size] = problem.activate(
                (scores.toarray() if sparse.issparse(scores) else scores) + self.bias
            )
        return predictions
