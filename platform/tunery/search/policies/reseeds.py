"""The best trials with other seeds, once it is too late to learn from a new one: they add to the ensemble."""

from collections.abc import Iterator

from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery_trainables.family import get_family

LAST_TRIALS = 2  # with time for no more than this many like the best, the search stops exploring
NEARLY_WHOLE = 0.8


class Reseeds:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        seeded = [trial for trial in state.leaders[: state.max_members] if get_family(trial.family).seeded]
        if not seeded or state.seconds > LAST_TRIALS * seeded[0].seconds:
            return
        for trial in seeded:
            origin = f"reseed {trial.number}"
            if NEARLY_WHOLE * trial.seconds <= state.seconds and origin not in state.tried:
                yield state.again(trial)._replace(origin=origin)
