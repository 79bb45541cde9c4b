"""Simulated trials for the selection benchmarks: made up, but shaped like the trials of a real search."""

from typing import NamedTuple

import numpy as np

from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.classification import Classification


class Search(NamedTuple):
    problem: Problem
    targets: np.ndarray
    candidates: list[np.ndarray]


def classes(count: int) -> Problem:
    return Classification(tuple(map(str, range(count))))


def simulate(rng: np.random.Generator, trials: int, rows: int, width: int) -> Search:
    """An n-gram model, a frozen probe, and fine-tuned models that share most of their errors.

    Each sees the true class through noise: the row's own, its family's and its own. Some were trained with
    skewed class weights, and most are over- or under-confident.
    """
    shares = rng.dirichlet(np.full(width, 3.0))
    targets = rng.choice(width, rows, p=shares)
    signal = rng.uniform(1.2, 2.4) + np.log(width / 2) / 2
    shared = signal * np.eye(width)[targets] + 0.8 * rng.normal(size=(rows, width))
    families = rng.normal(size=(3, rows, width))
    weakness = rng.uniform(0.7, 1.4)  # from nearly as good as fine-tuning to far behind
    candidates = []
    for trial in range(trials):
        family = trial if trial < 2 else rng.choice(3, p=[0.1, 0.1, 0.8])
        common = [1.1 * weakness, weakness, 0.45][family]
        own = 0.2 + rng.exponential(0.15)
        seen = shared + common * families[family] + own * rng.normal(size=(rows, width))
        logits = signal * seen / (0.8**2 + common**2 + own**2) + np.log(shares)
        if rng.random() < 0.4:
            logits += rng.uniform(-1.5, 1.5, width) if width <= 3 else -rng.uniform(0, 1.2) * np.log(shares)
        confidence = rng.uniform(0.9, 2.5) if family == 2 else rng.uniform(0.5, 1.2)
        candidates.append(softmax(confidence * logits).astype(np.float32))
    return Search(classes(width), targets, candidates)


def noise(rng: np.random.Generator, rows: int, width: int) -> np.ndarray:
    return softmax(rng.normal(size=(rows, width))).astype(np.float32)
