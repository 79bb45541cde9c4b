"""Trials that were shortened or sampled, again, once there is time for more of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery.store.ledger import best_first


@dataclass(frozen=True)
class Completions:
    needs_more_time: bool  # than the trial had: within one budget, a sample was taken to leave time for others

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        for trial in best_first(state.trials):
            origin = f"completion {trial.number}"
            if self.needs_more_time and state.seconds <= trial.allowance:
                continue
            if trial.state in ("finished", "collapsed") and not (trial.whole or trial.name or origin in state.tried):
                yield state.again(trial)._replace(origin=origin, completes=trial, unsampled=True)
