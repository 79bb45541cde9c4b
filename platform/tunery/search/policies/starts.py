"""Each family's known-good configurations."""

import math
from collections.abc import Iterator
from itertools import islice

from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery.store.ledger import best_first
from tunery_trainables.family import get_family


class Starts:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        return untried_in_order(state.space.starts, state)


def untried_in_order(starts: list[Candidate], state: SearchState) -> Iterator[Candidate]:
    """Cheapest first, until every model has had one long trial. After that, the best model first.

    Of untuned models that cost about the same, the one that scored better without tuning goes first.
    """
    finished = [trial for trial in reversed(best_first(state.trials)) if trial.usable]
    best = {(trial.family, trial.backbone): trial.adjusted_score or 0 for trial in finished}
    untuned = {it.backbone: it.adjusted_score or 0 for it in finished if get_family(it.family).reads_only}

    def order(start: Candidate) -> tuple[float, ...]:
        backbone, seconds = state.backbone(start.arm), state.formula(start).total
        if not _is_long(start):
            return 0, round(math.log2(seconds)), -math.inf, seconds
        if start.turn == 0:
            return 0, round(math.log2(seconds)), -untuned.get(backbone, -math.inf), seconds
        return 1, -best.get((start.arm.family, backbone), -math.inf), seconds

    ordered = sorted((it for it in starts if state.is_new(it) and not state.is_broken(it.arm)), key=order)
    if not any(get_family(trial.family).anytime for trial in state.trials):
        # The very first long trial goes ahead of the probes, since a short budget must go to it whole.
        yield from (start for start in ordered if not start.arm.model and not _is_long(start))
        yield from islice(filter(_is_long, ordered), 1)
    yield from ordered


def _is_long(start: Candidate) -> bool:
    return get_family(start.arm.family).anytime
