"""Seeded predictions for the selection tests."""

import numpy as np

from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression

NUMBER = Regression()


def classes(count):
    return Classification(tuple(map(str, range(count))))


def sure(decisions, width=2):
    """Probabilities whose argmax is the given classes."""
    return softmax(2 * np.eye(width, dtype=np.float32)[np.asarray(decisions)])


def model(rng, targets, shares, signal=1.5, bias=0.0, confidence=1.0):
    """A calibrated model with errors of its own, until a bias or a confidence is given."""
    seen = signal * np.eye(len(shares))[targets] + rng.normal(size=(len(targets), len(shares)))
    return softmax(confidence * (signal * seen + np.log(shares) + np.array(bias))).astype(np.float32)


def task(seed, rows, shares):
    rng = np.random.default_rng(seed)
    return rng, rng.choice(len(shares), rows, p=shares)


def top_class_hits(targets, predictions):
    """A user's metric."""
    return (predictions.argmax(axis=1) == targets).mean()


def error_rate(targets, predictions):
    """A user's loss."""
    return 1 - top_class_hits(targets, predictions)


error_rate.greater_is_better = False
