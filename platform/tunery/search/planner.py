"""Which trial a task runs next: the first candidate of its policies that fits the time."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tunery.search.admission import admit
from tunery.search.evidence import Evidence
from tunery.search.policies.base import Policy
from tunery.search.policies.completions import Completions
from tunery.search.policies.grid import Grid
from tunery.search.policies.portfolio import Portfolio
from tunery.search.policies.recipes import Recipes
from tunery.search.policies.reseeds import Reseeds
from tunery.search.policies.reweighting import Reweighting
from tunery.search.policies.starts import Starts
from tunery.search.state import SearchState
from tunery.store.ledger import Trial


def policies_for(sampler: str, seed: int, evidence: Evidence) -> list[Policy]:
    from tunery.search.policies.tpe import Tpe  # imports Optuna, which choosing the default models does without

    first: list[Policy] = [Recipes(), Completions(needs_more_time=True)]
    if sampler == "grid":
        return [*first, Grid(), Completions(needs_more_time=False)]
    reseeds = [Reseeds()] if sampler == "tpe" else []
    known: list[Policy] = [Portfolio(evidence), Starts()]
    return [*first, *known, Completions(needs_more_time=False), *reseeds, Reweighting(), Tpe(sampler, seed)]


class Planner:
    """A chain of policies, whose first admitted candidate becomes a task's next trial."""

    def __init__(self, task: str, policies: Sequence[Policy], seed: int) -> None:
        self.task, self.policies, self.seed = task, policies, seed

    def next_trial(self, state: SearchState, checkpointed: Sequence[int] = ()) -> Trial | None:
        """An interrupted trial goes first. `checkpointed` numbers those that can go on where they were."""
        for trial in state.trials:
            if trial.state == "interrupted" and (retry := _retry(trial, state, trial.number in checkpointed)):
                return retry
        settings, number = state.space.task, len(state.ledger)
        if len(state.trials) >= (settings.trials or math.inf):
            return None
        for policy in self.policies:
            for candidate in policy.propose(state):
                if admitted := admit(candidate, state):
                    seed = (self.seed * 100_003 + number * settings.seeds) % 2**31
                    arm = candidate.arm
                    trial = Trial(self.task, number, arm.family, state.backbone(arm), candidate.config, seed)
                    trial.origin, trial.name, trial.params = candidate.origin, candidate.name, candidate.params
                    return replace(trial, rows=admitted.rows, allowance=_allowance(state))
        return None


def _allowance(state: SearchState) -> float:
    return state.seconds if math.isfinite(state.seconds) else 0.0  # JSON has no infinity


def _retry(trial: Trial, state: SearchState, checkpointed: bool) -> Trial | None:
    remaining = 1 - trial.curve[-1].fraction if checkpointed and trial.curve else 1
    others = [it for it in state.ledger if it.config != trial.config]  # it may itself be a repeat
    candidate = state.again(trial)._replace(rows=trial.rows)
    admitted = admit(candidate, replace(state, ledger=others, seconds=state.seconds / max(remaining, 0.1)))
    if admitted is None:
        return None
    fresh = Trial(trial.task, trial.number, trial.family, trial.backbone, trial.config, trial.seed, trial.origin)
    rows = trial.rows if checkpointed else admitted.rows
    return replace(
        fresh, name=trial.name, params=trial.params, crashes=trial.crashes, rows=rows, allowance=_allowance(state)
    )
