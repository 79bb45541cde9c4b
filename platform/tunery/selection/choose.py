"""Choose the ensemble, and say how well that choice does on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tunery.selection.comparison import MethodComparison, ShortlistEntry
from tunery.selection.methods import SINGLE, Ensemble, best, methods_for
from tunery.selection.metrics import Metric
from tunery.selection.ranking import adjust
from tunery.selection.resampling import FOLDS, Folds, affordable_rows, deal_for_validation
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.errors import InputError, unknown

METHODS = ("auto", "best", "average", "vote", "greedy")
OUTSIDERS = 4  # room on the shortlist for the best of each family, which are weaker but err differently


@dataclass(frozen=True)
class Selection:
    members: list[int]  # candidate indices, in the order that the blend takes them
    blend: Blend
    decision: Decision
    method: str
    validation: float  # cross-validates the whole procedure
    best_single: int
    best_single_blend: Blend  # that candidate's own calibration and decision, without which the comparison is unfair
    best_single_decision: Decision
    best_single_validation: float
    comparison: dict[str, float]  # each method's cross-validated score, on which the choice was made
    # The ensemble's cross-validated metric inputs, which `validation` scores.
    held_out: np.ndarray | None = field(default=None, compare=False, repr=False)


class _Choice(NamedTuple):
    ensemble: tuple[Ensemble, Decision]
    single: tuple[Ensemble, Decision]
    comparison: dict[str, float]


def max_trials_needed(max_members: int) -> int:
    """How many of the trials with the highest adjusted score should stay available as members."""
    return max_members + 3


def select(
    candidates: Sequence[np.ndarray],
    targets: np.ndarray,
    groups: np.ndarray,
    metric: Metric,
    method: str = "auto",
    max_members: int = 5,
    seed: int = 0,
    costs: Sequence[int] | None = None,
    available: Sequence[bool] | None = None,
) -> Selection:
    """Members' `costs` sum to at most `max_members`, unless there is only one. All are `available`."""
    everyone = range(len(candidates))
    eligible = [index for index in everyone if available is None or available[index]]
    _check(method, metric, max_members, eligible, len(targets))
    methods = methods_for(method, metric.problem.probabilistic, max_members)
    cost_of = [1] * len(candidates) if costs is None else costs
    rng = np.random.default_rng(seed)

    def choose(rows: np.ndarray, among: Sequence[int]) -> _Choice:
        """Candidates are ranked on all the rows, and methods compared on as many as are affordable."""
        sample = rows[affordable_rows(len(rows), metric.problem.width)]
        ranked_on = rows if len(among) > 1 else sample
        entries = [
            ShortlistEntry(index, *adjust(metric, targets[ranked_on], at(ranked_on, index)), cost_of[index])
            for index in among
        ]
        entries.sort(key=lambda entry: -entry.adjusted_score)
        shortlist = entries[: max_trials_needed(max_members) + OUTSIDERS]
        predictions = [at(sample, entry.index) for entry in shortlist]
        folds = Folds(targets[sample], groups[sample], rng)
        compared = MethodComparison(metric, targets[sample], folds, shortlist, predictions, max_members, rng)
        winner, comparison = compared.winner(methods)
        single = compared.build(best)
        is_single = winner(compared.overall).name == SINGLE
        return _Choice(single if is_single else compared.build(winner), single, comparison)

    def metric_inputs(rows: np.ndarray, ensemble: Ensemble, decision: Decision) -> np.ndarray:
        return metric.inputs(ensemble.blend([at(rows, member) for member in ensemble.members]), decision)

    def at(rows: np.ndarray, index: int) -> np.ndarray:
        return np.asarray(candidates[index]).take(rows, axis=0)

    (ensemble, decision), (single, single_decision), comparison = choose(np.arange(len(targets)), eligible)

    # Every candidate takes part here: which ones stayed available was itself decided on these rows.
    held_out, single_held_out = (np.empty(candidates[0].shape, dtype=np.float32) for _ in range(2))
    folds = deal_for_validation(groups, FOLDS, rng, targets)
    for fold in range(folds.max() + 1):
        rows, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        choice = choose(rest if len(rest) else rows, everyone)
        held_out[rows] = single_held_out[rows] = metric_inputs(rows, *choice.single)
        if choice.ensemble != choice.single:
            held_out[rows] = metric_inputs(rows, *choice.ensemble)

    return Selection(
        members=ensemble.members,
        blend=ensemble.blend,
        decision=decision,
        method=ensemble.name,
        validation=metric(targets, held_out),
        best_single=single.members[0],
        best_single_blend=single.blend,
        best_single_decision=single_decision,
        best_single_validation=metric(targets, single_held_out),
        comparison=comparison,
        held_out=held_out,
    )


def _check(method: str, metric: Metric, max_members: int, eligible: Sequence[int], rows: int) -> None:
    if method not in METHODS:
        raise unknown("ensemble method", method, METHODS)
    if method == "vote" and not metric.problem.probabilistic:
        raise InputError("Numbers cannot be voted on. Use --method average.")
    if max_members < 1:
        raise InputError(f"An ensemble cannot have {max_members} members. Set --max-members to 1 or more.")
    if not eligible:
        raise InputError("No finished trial has kept its weights. Run more trials first.")
    if not rows:
        raise InputError("There are no validation rows to select on. Give more labelled rows.")
