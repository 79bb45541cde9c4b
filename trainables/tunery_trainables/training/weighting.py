"""How much each class counts in the loss."""

from dataclasses import dataclass

import numpy as np

from tunery_trainables.config import Config
from tunery_trainables.problems.base import Problem

ClassWeights = dict[str, float] | float
"""A weight per label, or an exponent on the inverse class frequencies: 0 is unweighted and 1 is balanced."""


@dataclass(frozen=True, kw_only=True)
class WeightedConfig(Config):
    class_weights: ClassWeights = 0.0


def class_weights(setting: ClassWeights, problem: Problem, targets: np.ndarray) -> np.ndarray:
    """One weight per class, with mean one."""
    return weights_for_counts(setting, problem, np.bincount(targets, minlength=problem.width))


def weights_for_counts(setting: ClassWeights, problem: Problem, counts: np.ndarray) -> np.ndarray:
    if isinstance(setting, dict):
        weights = np.array([setting.get(label, 1.0) for label in problem.labels], dtype=float)
    else:
        weights = np.maximum(counts, 1) ** -float(setting)
    return weights / weights.mean()


def row_weights(setting: ClassWeights, problem: Problem, targets: np.ndarray) -> np.ndarray:
    """One weight per row, with mean one, so that class weights do not also change the size of a step."""
    if not problem.classes or targets.ndim > 1:  # a teacher's probabilities hold its class weights already
        return np.ones(len(targets), dtype=np.float32)
    weights = class_weights(setting, problem, targets)[targets]
    return (weights / weights.mean()).astype(np.float32)
