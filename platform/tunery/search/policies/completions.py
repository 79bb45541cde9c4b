"""Trials that were shortened or sampled, again, once there is time for more of them."""

from collections.abc import Iterator

from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery.store.ledger import best_first


class Completions:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        for trial in best_first(state.trials):
            origin = f"completion {trial.number}"
            if trial.state in ("finished", "collapsed") and not (trial.whole or trial.name or origin in state.tried):
                yield state.again(trial)._replace(origin=origin, completes=trial)
