"""Replays the real policies and selection on the records, each set with a portfolio that was fitted without it.

python benchmarks/portfolio/judge.py

A policy may only choose among a set's recorded trials, at their recorded CPU time, and none is shortened.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from records import RecordedTask, evidence, recorded_tasks

from tunery.search.evidence import Evidence
from tunery.search.placement import BFLOAT16_CORE_FLOPS
from tunery.search.planner import Planner
from tunery.search.policies.base import Policy
from tunery.search.policies.portfolio import Portfolio
from tunery.search.replay import replay
from tunery.search.space import Candidate, Space
from tunery.search.state import SearchState
from tunery.selection.choose import select
from tunery.store.ledger import Trial
from tunery.sweep import Task
from tunery_trainables.examples import Example

BUDGETS, WORKERS = (15, 30, 60, 120, 240), 2


class Replay:
    def __init__(self, task: RecordedTask, known: Evidence) -> None:
        self.task, tokens = task, {it.trial.backbone: it.tokens for it in task.records.values()}
        models = list(filter(None, tokens))
        workloads = {name: task.workload(known.backbones[name], tokens[name], BFLOAT16_CORE_FLOPS) for name in models}
        workloads[None] = task.workload()
        texts = ("",) * task.facts["segments"]
        train = [Example("", texts, int(it)) for it in np.repeat(np.arange(task.problem.width), task.truth["train"])]
        space = Space(Task(models=models), task.problem, train, task.metric.name, models, workloads.__getitem__)
        self.state = SearchState(space, task.sizes, {it: it for it in models}, 15, [], 0)
        self.candidates = {
            name: space.point_of(known.entries[name], arm)
            for name, it in task.records.items()
            for arm in space.arms.values()
            if (arm.family, arm.model) == (it.trial.family, it.trial.backbone)
        }
        self.judged = cache(self._judged)

    def entry(self, family: str, model: str | None, config: dict) -> str | None:
        found = (name for name, it in self.candidates.items() if (it.arm.family, it.arm.model) == (family, model))
        return next((name for name in found if self.candidates[name].config == config), None)

    def chosen(self, policy: Policy, seconds: float) -> tuple[str, ...]:
        def outcome(trial: Trial, state: SearchState) -> Trial:
            then = self.task.records[self.entry(trial.family, trial.backbone, trial.config)].trial
            ended = replace(trial, state=then.state, adjusted_score=then.adjusted_score, seconds=then.seconds)
            ended.estimate = state.formula(state.again(trial)).total
            return ended

        planner = Planner("", [OnlyRecorded(policy, self)], 0)
        trials = replay(planner, replace(self.state, seconds=seconds), WORKERS, outcome)
        return tuple(sorted(self.entry(it.family, it.backbone, it.config) for it in trials if it.usable))

    def _judged(self, entries: tuple[str, ...]) -> float:
        task, records = self.task, [self.task.records[name] for name in entries]
        chosen = select([it.validation for it in records], task.truth["targets"], task.truth["groups"], task.metric)
        blended = chosen.blend([records[member].judging for member in chosen.members])
        return 100 * task.metric(task.truth["judging"], task.metric.inputs(blended, chosen.decision))


class OnlyRecorded:
    def __init__(self, policy: Policy, replayed: Replay) -> None:
        self.policy, self.replayed = policy, replayed

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        return (it for it in self.policy.propose(state) if self.replayed.entry(it.arm.family, it.arm.model, it.config))


class CheapestFirst:
    """The yardstick: the same trials, with no evidence."""

    def __init__(self, replayed: Replay) -> None:
        self.candidates = list(replayed.candidates.values())

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        fitting = (it for it in self.candidates if state.is_new(it) and state.estimate(it).total <= state.seconds)
        return (it._replace(unsampled=True) for it in sorted(fitting, key=lambda it: state.estimate(it).total))


def results(tasks: list[RecordedTask], replays: list[Replay]) -> pd.DataFrame:
    rows = []
    for task, replayed in zip(tasks, replays, strict=True):
        others = evidence([it for it in tasks if it.facts["source"] != task.facts["source"]])
        for name, policy in ("cheapest first", CheapestFirst(replayed)), ("portfolio", Portfolio(others)):
            scores = {f"{it} s": replayed.judged(replayed.chosen(policy, it)) for it in BUDGETS}
            rows.append({"policy": name, "set": task.name} | scores)
    return pd.DataFrame(rows).set_index(["set", "policy"])


if __name__ == "__main__":
    recorded = recorded_tasks()
    # The only set in its language has no evidence to be judged by.
    english = [task for task in recorded if task.facts["english"]]
    table = results(english, [Replay(task, evidence(recorded)) for task in english])
    print(table.round(1).to_string(), table.groupby("policy").mean().round(1).to_string(), sep="\n\n")
