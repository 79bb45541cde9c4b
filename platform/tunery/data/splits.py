"""Dealing groups of rows into splits, folds and samples."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tunery.data.hashing import hash_uniform, row_hashes
from tunery_trainables.examples import Example
from tunery_trainables.problems.base import Problem

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
TOLERANCE = 0.4  # how far a class may be from its quota in a split before the draws are overruled


def stratified(groups: np.ndarray, strata: np.ndarray, shares: tuple[float, float], seed: int) -> np.ndarray:
    """The split of each row, for the validation and test shares given.

    A group draws a number from its own key, so that other rows have no say in where it goes: low draws are
    validation, high ones test. Only a class that ends up far from its quota has its cut moved.
    """
    keys, group_of, sizes, stratum = _describe(groups, strata)
    draws = hash_uniform(keys, seed, "split")
    split = np.full(len(keys), TRAIN)
    order = np.lexsort((draws, stratum))
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        rows = sizes[members].sum()
        for side, share, draw in ((VALIDATION, shares[0], draws), (TEST, shares[1], 1 - draws)):
            free = members[split[members] == TRAIN][:: 1 if side == VALIDATION else -1]
            if share and len(free) > 1:
                spare = 2 if side == VALIDATION and shares[1] and len(free) > 2 else 1
                taken = _take(sizes[free], draw[free] < share, share * rows, len(free) - spare)
                split[free[taken]] = side
    return split[group_of]


def _take(sizes: np.ndarray, drawn: np.ndarray, quota: float, most: int) -> np.ndarray:
    """Positions of the drawn groups, which come first, with as few added or dropped as the quota allows."""
    low, high = math.floor(quota * (1 - TOLERANCE)), math.ceil(quota * (1 + TOLERANCE))
    ascending = np.sort(sizes)  # a group beyond the quota is taken only if the smaller ones cannot fill it
    needed = ascending[np.searchsorted(np.cumsum(ascending[:-1]), low)]
    fitting = np.flatnonzero(sizes <= max(high, needed))
    total = np.cumsum(sizes[fitting])
    count = min(drawn[fitting].sum(), np.searchsorted(total, high, side="right"))
    return fitting[: min(max(count, np.searchsorted(total, low) + 1), most)]


def _describe(groups: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The groups' keys, each row's group, the groups' sizes, and each group's rarest class."""
    group_of, keys = pd.factorize(groups)
    _, classes, counts = np.unique(strata, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(counts, kind="stable"))
    stratum = np.full(len(keys), len(counts))
    np.minimum.at(stratum, group_of, rarity[classes])
    return keys, group_of, np.bincount(group_of), stratum


def chronological(times: np.ndarray, shares: tuple[float, float]) -> np.ndarray:
    """The split of each row: the newest are test, the next newest validation. Equal times stay together."""
    _, moment, counts = np.unique(times, return_inverse=True, return_counts=True)
    split = np.full(len(counts), TRAIN)
    end = len(counts)
    for side, share, reserved in ((TEST, shares[1], 1 + bool(shares[0])), (VALIDATION, shares[0], 1)):
        if share and end > reserved:
            newest = np.cumsum(counts[reserved:end][::-1])
            start = end - 1 - int(np.abs(newest - share * len(times)).argmin())
            split[start:end], end = side, start
    return split[moment]


def sample(hashes: np.ndarray, strata: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Positions of `size` rows from all over the table, in proportion to the classes and with each in it."""
    draws = pd.Series(hash_uniform(hashes, seed, "sample"))
    by_class = draws.groupby(strata)
    place = (by_class.rank(method="first") - 1) / by_class.transform("size")
    return np.sort(np.lexsort((draws, place))[:size])


def folds(examples: Sequence[Example], problem: Problem, k: int, seed: int) -> np.ndarray:
    """The fold of each row: groups stay whole, and each class is spread evenly. With fewer than `k` groups
    some folds are empty."""
    groups = np.array([example.group for example in examples], dtype=np.int64)
    if not groups.any():  # examples that were never grouped
        groups = row_hashes(examples)
    strata = problem.fold_strata(problem.targets(examples))
    keys, group_of, sizes, stratum = _describe(groups, strata)
    fold = np.empty(len(keys), dtype=np.int64)
    order = np.lexsort((hash_uniform(keys, seed, "folds"), -sizes, stratum))
    overall = [0] * k
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        own = [0] * k
        for group, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            fold[group] = emptiest = min(zip(own, overall, range(k), strict=True))[2]
            own[emptiest] += size
            overall[emptiest] += size
    return fold[group_of]
