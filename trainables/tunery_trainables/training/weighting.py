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


def sample_each(classes: np.ndarray, most: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to so many rows of each class, and how many rows each of them stands for."""
    shuffled, counts = np.random.default_rng(seed).permutation(len(classes)), np.bincount(classes)
    sample = np.concatenate([shuffled[classes[shuffled] == label][:most] for label in np.flatnonzero(counts)])
    return sample, np.maximum(counts / most, 1).astype(np.float32)[classes[sample]]
