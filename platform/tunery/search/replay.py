"""A search on a simulated clock: the real policies and admission, with each trial's end told by a function."""

from collections.abc import Callable
from dataclasses import replace

from tunery.search.planner import Planner
from tunery.search.state import SearchState
from tunery.store.ledger import Trial

Outcome = Callable[[Trial, SearchState], Trial]
"""A trial as it ends, with its seconds, given the state in which it starts."""


def replay(planner: Planner, state: SearchState, workers: int, outcome: Outcome) -> list[Trial]:
    """The trials that start within `state.seconds`. One that would end after them is interrupted."""
    ledger, clock = list(state.ledger), 0.0
    running: list[Trial] = []
    while clock < state.seconds:
        now = replace(state, ledger=list(ledger), seconds=state.seconds - clock)
        trial = planner.next_trial(now) if len(running) < workers else None
        if trial:
            ledger.append(trial)
            ended = outcome(trial, now)
            running.append(replace(ended, started_at=clock, ended_at=clock + ended.seconds))
            continue
        if not running:
            break
        first = min(running, key=lambda trial: trial.ended_at)
        if first.ended_at > state.seconds:
            break
        running.remove(first)
        ledger[first.number], clock = first, first.ended_at
    return [replace(trial, state="interrupted") if trial.state == "running" else trial for trial in ledger]
