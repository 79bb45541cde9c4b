"""Which parameters mattered: the share of the differences in rank between trials that each one explains."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FEWEST_TRIALS = 10
TRIALS_PER_GROUP = 5
MOST_GROUPS = 4


class Importance(NamedTuple):
    parameter: str
    share: float
    clear: bool  # more than chance would give 19 times in 20


def importances(configs: Sequence[dict[str, Any]], adjusted_scores: Sequence[float]) -> list[Importance]:
    """Kruskal and Wallis's epsilon squared, adjusted for chance, of each parameter that varies. Largest first."""
    ranks = pd.Series(adjusted_scores).rank().to_numpy() - (len(adjusted_scores) + 1) / 2
    if len(configs) < FEWEST_TRIALS or not ranks.any():
        return []
    flat = [flatten(config) for config in configs]
    found = []
    for name in dict.fromkeys(name for config in flat for name in config):
        groups = _groups([config.get(name) for config in flat])
        sizes = np.bincount(groups)
        if 1 < len(sizes) <= len(ranks) / 2:
            statistic = (len(ranks) - 1) * np.sum(np.bincount(groups, ranks) ** 2 / sizes) / np.sum(ranks**2)
            by_chance = len(sizes) - 1
            share = max(0.0, (statistic - by_chance) / (len(ranks) - len(sizes)))
            found.append(Importance(name, float(share), bool(statistic > by_chance + 2 * math.sqrt(2 * by_chance))))
    return sorted(found, key=lambda importance: -importance.share)


def flatten(config: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, dict):
            # The first of two class weights only mirrors the second.
            flat |= {f"{name}: {key}": each for key, each in list(value.items())[len(value) == 2 :]}
        else:
            flat[name] = value
    return flat


def _groups(values: list[Any]) -> np.ndarray:
    """Trials grouped by value, or into ranges of equal size where a number takes many values."""
    keys: Any = list(map(repr, values))
    if len(set(keys)) > MOST_GROUPS and all(isinstance(value, int | float) for value in values):
        return equal_groups(np.array(values, float), min(MOST_GROUPS, len(values) // TRIALS_PER_GROUP))
    return np.unique(keys, return_inverse=True)[1]


def equal_groups(values: np.ndarray, count: int) -> np.ndarray:
    """Each value's group, in rising order, among at most `count` of about one size. Equal values stay together."""
    edges = np.quantile(values, np.arange(1, count) / count)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
