"""The ways to build an ensemble from a shortlist of corrected candidates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tunery_trainables.decisions.blend import Blend, How

BAGS = 12
STEPS = 8
SINGLE = "best single"


@dataclass(frozen=True)
class Evidence:
    """What some of the rows say about the shortlist. It is all that a method may see."""

    adjusted_scores: np.ndarray
    overlaps: np.ndarray  # (bags, candidates, candidates): inner products of errors, per resample of the rows
    costs: np.ndarray
    max_members: int

    def affordable(self, order: Iterable[int]) -> list[int]:
        """The first candidate, and each later one that still fits."""
        members: list[int] = []
        spent = 0
        for index in order:
            if not members or spent + self.costs[index] <= self.max_members:
                members.append(int(index))
                spent += self.costs[index]
        return members

    def top(self, count: int) -> list[int]:
        return self.affordable(np.argsort(-self.adjusted_scores, kind="stable"))[:count]


class Ensemble(NamedTuple):
    name: str
    members: list[int]
    blend: Blend


Method = Callable[[Evidence], Ensemble]


def methods_for(family: str, has_classes: bool, max_members: int) -> list[Method]:
    """The methods that `--method` names, the default first. Numbers have no logits and no votes."""
    counts = [3, max_members] if max_members > 3 else [3]
    means: list[Method] = [partial(mean, count=count, how="mean") for count in counts]
    votes: list[Method] = []
    if has_classes:
        means.append(partial(mean, count=max_members, how="logits"))
        votes = [partial(vote, weighted=False), partial(vote, weighted=True)]
    families: dict[str, list[Method]] = {"best": [best], "average": means, "vote": votes, "greedy": [greedy]}
    # Greedy leads as it is safe either way: it averages equals, and does not dilute one far better trial.
    return [greedy, *means, best, *votes] if family == "auto" else families[family]


def best(evidence: Evidence) -> Ensemble:
    return _ensemble("", evidence.top(1), "mean", [1])


def mean(evidence: Evidence, count: int, how: How) -> Ensemble:
    members = evidence.top(count)
    name = f"{'logit mean' if how == 'logits' else 'mean'} of top {len(members)}"
    return _ensemble(name, members, how, [1 / len(members)] * len(members))


def vote(evidence: Evidence, weighted: bool) -> Ensemble:
    """One vote each, or votes by rank: the last member has one, the next two, and so on."""
    members = evidence.top(evidence.max_members)
    weights = range(len(members), 0, -1) if weighted else [1] * len(members)
    return _ensemble(f"{'weighted' if weighted else 'hard'} vote of top {len(members)}", members, "vote", weights)


def greedy(evidence: Evidence) -> Ensemble:
    """Caruana's forward selection on squared error, which is smoother than the metric, averaged over bags."""
    weights = _bagged_weights(evidence.overlaps)
    members = np.array(evidence.affordable(np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]))
    weights = _bagged_weights(evidence.overlaps[:, members[:, None], members])
    kept = weights >= min(0.05, weights.max())  # a smaller share is not worth running a model for
    members, weights = members[kept], weights[kept]
    if len(members) == 1:  # the metric, not squared error, says which single trial is best
        return best(evidence)
    return _ensemble(f"greedy blend of {len(members)}", members.tolist(), "mean", weights / weights.sum())


def _bagged_weights(overlaps: np.ndarray) -> np.ndarray:
    """In each bag, add the candidate that lowers the mean's error most, and keep the best step."""
    bags = np.arange(len(overlaps))
    added = np.diagonal(overlaps, axis1=1, axis2=2).copy()  # what each would add to the summed error
    picks, errors = np.empty((2, STEPS, len(bags)))
    for step in range(STEPS):
        picks[step] = pick = added.argmin(axis=1)
        errors[step] = added[bags, pick]
        added += 2 * overlaps[bags, pick]
    steps = np.arange(1, STEPS + 1)[:, None]
    lengths = (errors.cumsum(axis=0) / steps**2).argmin(axis=0) + 1
    shares = (steps <= lengths) / lengths / len(bags)
    return np.bincount(picks.ravel().astype(int), shares.ravel(), overlaps.shape[1])


def _ensemble(name: str, members: list[int], how: How, weights: Iterable[float]) -> Ensemble:
    if len(members) == 1:
        return Ensemble(SINGLE, members, Blend())
    return Ensemble(name, members, Blend(how, tuple(map(float, weights))))
