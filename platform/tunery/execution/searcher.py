"""The Tune searcher: it admits a trial when there is room for it and it fits the time left."""

import math
import time
from dataclasses import replace
from typing import Any

import ray
from ray.tune.search import Searcher

from tunery.execution.capacity import Capacity
from tunery.execution.task_search import TaskSearch
from tunery.search.placement import Request
from tunery.store.files import remove
from tunery.store.ledger import Trial
from tunery.store.retention import discard_spare_weights
from tunery.store.task_folder import TaskFolder

TEST_MARGIN = 1.2  # on the estimated time to predict the test rows
FIRST_MODEL_SECONDS, LONGEST_FIRST_MODEL = 60.0, 1e7
MOST_CRASHES = 3


class SweepSearcher(Searcher):
    """Tune's source of trials, for all of a sweep's tasks."""

    def __init__(
        self,
        searches: dict[str, TaskSearch],
        capacity: Capacity,
        deadline: float,
        clock_zero: float,
        refits: list[Trial],
    ) -> None:
        super().__init__(metric="adjusted_score", mode="max")
        self.searches, self.capacity, self.deadline, self.clock_zero = searches, capacity, deadline, clock_zero
        self.refits, self.searching = refits, not refits
        self.running: dict[str, Trial] = {}  # by Tune's trial id
        self.idle: set[str] = set()  # tasks that had nothing to run, and are asked again when a trial ends
        backbones = [backbone for search in searches.values() for backbone in search.task.backbones()]
        self.largest_request = max(map(capacity.placement.request, [None, *backbones]))

    def suggest(self, trial_id: str) -> Any:
        if not self.capacity.has_room(Request(trial.cpus, trial.gpus) for trial in self.running.values()):
            return None
        trial, seconds = self._next_trial() if self.searching else (self._next_refit(), math.inf)
        if trial is None:
            return None if self.running else Searcher.FINISHED
        search = self.searches[trial.task]
        task = search.task
        trial.cpus, trial.gpus = self.capacity.placement.request(task.backbone(trial.backbone))
        trial.started = time.time()
        trial.started_at = trial.started - self.clock_zero
        checkpoint = task.checkpoint(trial)
        if checkpoint is None:
            remove(task.trial_path(trial))  # what an earlier attempt left
        task.ledger.record(trial)
        self.running[trial_id] = trial
        return {
            "trial": trial.to_json(),
            # A recipe or a refit is never shortened. If it overruns, the end of the budget interrupts it.
            "deadline": math.inf if trial.name else trial.started + seconds,
            "test_seconds": search.estimate(trial).test * TEST_MARGIN,
            "stop_at": None if self.searching else _best_fraction(task, trial),
            "checkpoint": ray.put(checkpoint) if checkpoint else None,
        }

    def end(self, trial_id: str, trial: Trial) -> None:
        """Called once a trial's files are written: its ledger entry is what makes it finished."""
        del self.running[trial_id]
        search = self.searches[trial.task]
        formula = search.formula(trial)
        trial.estimate = formula._replace(training=formula.training * trial.share).total
        trial.ended_at = time.time() - self.clock_zero
        if trial.state in ("failed", "interrupted"):  # its last report may be long past
            trial.seconds = max(trial.seconds, time.time() - trial.started)
        search.task.ledger.record(trial)
        if trial.ended:
            remove(search.task.checkpoint_path(trial))
            discard_spare_weights(search.task)
        self.idle.clear()

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Only a trial whose worker died is still running here. It is retried through the ledger."""
        if (trial := self.running.get(trial_id)) is None:
            return
        if not error:  # it was still waiting for a node at the deadline
            self.end(trial_id, replace(trial, state="interrupted"))
        elif trial.crashes + 1 < MOST_CRASHES:
            self.end(trial_id, replace(trial, state="interrupted", crashes=trial.crashes + 1))
        else:
            cause = "WorkerDied: three times, perhaps for lack of memory. Try fewer `workers` or a smaller model."
            self.end(trial_id, replace(trial, state="failed", crashes=MOST_CRASHES, error=cause))

    def _next_trial(self) -> tuple[Trial | None, float]:
        """A trial, and the seconds that it may take."""
        waiting = [search for name, search in self.searches.items() if name not in self.idle]
        for search in sorted(waiting, key=_worker_seconds) if len(waiting) > 1 else waiting:
            # No task may take so long that the others' equal shares of the workers no longer fit.
            share = min(1, self.capacity.slots(self.largest_request) / (len(self.searches) - len(self.idle)))
            seconds = (self.deadline - time.time()) * share
            trial = search.next_trial(seconds) if seconds > 0 else None
            if trial is None and all(trial.state == "interrupted" for trial in search.task.trials()):
                # A late model is worth more than none, so a task's cheapest trial always runs.
                seconds = max(seconds, FIRST_MODEL_SECONDS)
                while (trial := search.next_trial(seconds)) is None and seconds < LONGEST_FIRST_MODEL:
                    seconds *= 2
            if trial:
                return trial, seconds
            self.idle.add(search.task.name)
        return None, 0

    def _next_refit(self) -> Trial | None:
        return self.refits.pop(0) if self.refits and time.time() < self.deadline else None

    def save_to_dir(self, checkpoint_dir: str, session_str: str = "default") -> None:
        """Tune's own snapshots are never restored: the ledger is the record."""


def _worker_seconds(search: TaskSearch) -> tuple[bool, float]:
    """Tasks without a trial go first, then the one that has had the least time."""
    trials = search.task.trials()
    running = [search.estimate(trial) for trial in trials if trial.state == "running"]
    ended = sum(trial.seconds for trial in trials if trial.ended)
    return bool(trials), ended + sum(estimate.total for estimate in running)


def _best_fraction(task: TaskFolder, refit: Trial) -> float:
    """How far through its schedule the original's first fit was at the state that it kept."""
    original = next(trial for trial in task.trials() if trial.number == refit.refit_of)
    first_fit = [point for point in original.curve if point.fraction * task.fits <= 1 + 1e-9]
    return max((it.fraction * task.fits for it in first_fit if it.score == original.fit_scores[0]), default=1.0)
