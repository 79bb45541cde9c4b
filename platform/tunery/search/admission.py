"""Fitting a candidate into the time that is left."""

import math
from typing import Any, NamedTuple

from tunery.search.costs import LEAST_ROWS, LEAST_SHARE, Estimate, least_share
from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery.store.ledger import Trial
from tunery_trainables.family import get_family

LEAST_SAMPLE = 500
SAMPLE_TIME = 0.25  # of the time left, for a family that trains on a sample in order to fit
MORE_WORK = 1.5  # times an earlier attempt's, for a repeat that is not whole either


class Admission(NamedTuple):
    """The terms on which a candidate may run."""

    rows: int | None  # the size of its sample, if it cannot train on every row


def admit(candidate: Candidate, state: SearchState) -> Admission | None:
    """None if too little of it would fit."""
    family, total, alike = get_family(candidate.arm.family), state.sizes.train, state.trials_of(candidate.arm)
    repeats = any(trial.config == candidate.config and trial.state != "interrupted" for trial in alike)
    if repeats and not (family.seeded or candidate.name or candidate.completes):
        return None
    rows, earlier = min(total, family.max_rows or total), [trial for trial in alike if trial.usable]
    estimate = state.estimate(candidate, rows)
    work = estimate.share_within(state.seconds) * rows
    if candidate.name:  # a recipe runs as it is written, or not at all
        rows = min(rows, candidate.rows or rows)
        affordable = rows if state.estimate(candidate, rows).share_within(state.seconds) == 1 else None
    elif family.anytime:
        affordable = rows_for_schedule(estimate, state.seconds, rows, candidate.config, earlier)
    else:
        if not (candidate.unsampled and work == rows):
            work = rows_for_sample(estimate, state.seconds, rows, earlier)
        affordable = int(work) if state.estimate(candidate, int(work)).total <= state.seconds else None
    if affordable is None or (candidate.completes and not _outdoes(work, rows, candidate.completes, total)):
        return None
    return Admission(affordable if affordable < total else None)


def _outdoes(work: float, most: int, earlier: Trial, total: int) -> bool:
    """Work is counted in rows, times the share of the schedule."""
    done = earlier.share * (earlier.rows or total)
    return work > done and work >= min(most, MORE_WORK * done)


def rows_for_schedule(
    estimate: Estimate, seconds: float, rows: int, config: dict[str, Any], earlier: list[Trial]
) -> int | None:
    """The rows for a trial that can shorten its schedule, or None if too little of it would be left."""
    share, epochs = estimate.share_within(seconds), config.get("epochs", 1)
    # Beside a finished trial of its kind, a stub of one adds nothing, unless it reaches more rows.
    reached = max((trial.rows or math.inf for trial in earlier), default=0) / (rows * epochs)
    if share < max(least_share(config, rows), min(LEAST_SHARE, reached)):
        return None
    # Rows are tokenised and run through the frozen layers beforehand, so take no more than one pass will reach,
    # or than leave room for a machine that is twice as fast as was thought.
    return min(rows, math.ceil(share * rows * max(2, epochs)))


def rows_for_sample(estimate: Estimate, seconds: float, rows: int, earlier: list[Trial]) -> int:
    """The rows for a trial that can only be made quicker by a sample."""
    if estimate.total <= seconds * SAMPLE_TIME:
        return rows
    sample = 2 ** int(rows * seconds * SAMPLE_TIME / estimate.total).bit_length() // 2
    fits = estimate.share_within(seconds) == 1
    # Never fewer rows than an earlier trial had: this one could only be worse.
    return min(rows, max(LEAST_SAMPLE, sample, LEAST_ROWS * fits, *(trial.rows or rows for trial in earlier)))
