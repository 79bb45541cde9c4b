"""What scored best on recorded data sets of like shape, as far as the time allows."""

from collections.abc import Iterator
from typing import NamedTuple

from tunery.search.evidence import Evidence, Shape
from tunery.search.space import Candidate, Space
from tunery.search.state import SearchState
from tunery_trainables.family import get_family

NEXT_TO_FREE = 0.04  # of the time left: such a trial goes first, as it gives an early model and another kind of member
LONGEST_WAIT = 20  # seconds for such a trial, however long the budget
SAME_ARM = 0.01  # taken off for each trial that an arm has had, since an ensemble gains more from other models
ENOUGH_ROWS = 10_000  # on a larger file, a larger model on part of the rows beats a smaller one on all


class Option(NamedTuple):
    """An entry of the portfolio, on one task."""

    candidate: Candidate
    advantage: float


class Portfolio:
    """First what costs next to nothing, and then the most promising entry that fits."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._options: dict[Space, list[Option]] = {}

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        if state.space not in self._options:
            self._options[state.space] = self._options_in(state.space)
        options = [it for it in self._options[state.space] if state.is_new(it.candidate)]
        options = [it for it in options if not state.is_broken(it.candidate.arm)]

        cheapest_first = sorted((it.candidate for it in options), key=lambda it: state.estimate(it).total)
        if not state.trials:  # a model exists as soon as can be
            yield from cheapest_first[:1]
        limit = min(NEXT_TO_FREE * state.seconds, LONGEST_WAIT)
        yield from (candidate for candidate in cheapest_first if state.estimate(candidate).total <= limit)

        options.sort(key=lambda it: SAME_ARM * len(state.trials_of(it.candidate.arm)) - it.advantage)
        fitting = [it for it, _ in options if state.estimate(it, ENOUGH_ROWS).total <= state.seconds]
        families = [trial.family for trial in state.trials] + [it.arm.family for it in fitting]
        if not any(get_family(family).anytime for family in families):
            # Part of a fine-tuning is a better use of a short budget than a probe that takes as long.
            yield from [it for it in cheapest_first if get_family(it.arm.family).anytime][:1]
        yield from (it._replace(unsampled=state.sizes.train <= ENOUGH_ROWS) for it in fitting)

    def _options_in(self, space: Space) -> list[Option]:
        """None if the sweep names a model that the evidence cannot weigh against the others."""
        named = list(space.task.models)
        named += [arm.model for arm in space.arms.values() if arm.model and arm.model not in space.models]
        if any(model not in self.evidence.backbones for model in named):
            return []
        arms, options = {(arm.family, arm.model): arm for arm in space.arms.values()}, []
        for name, expected in self.evidence.expected(Shape.of(space.workload(None))).items():
            entry = self.evidence.entries[name]
            if arm := arms.get((entry.family, entry.model)):
                options.append(Option(space.point_of(entry, arm), expected))
        return options
