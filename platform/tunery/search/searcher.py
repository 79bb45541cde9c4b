"""The Tune searcher: it admits a trial when a worker is free and the trial fits the time left."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ray.tune.search import Searcher

from tunery.search.proposals import Proposer
from tunery.selection.choose import max_trials_needed
from tunery.store.files import remove
from tunery.store.ledger import Trial, best_first
from tunery.store.task_folder import TaskFolder

TEST_MARGIN = 1.2  # on the estimated time to predict the test rows
FIRST_MODEL_SECONDS = 60.0


class SweepSearcher(Searcher):
    def __init__(
        self,
        proposers: dict[str, Proposer],
        slots: Callable[[], int],
        deadline: float,
        clock_zero: float,
        refits: list[Trial],
    ) -> None:
        super().__init__(metric="merit", mode="max")
        self.proposers, self.slots, self.deadline, self.clock_zero = proposers, slots, deadline, clock_zero
        self.refits, self.searching = refits, not refits
        self.running: dict[str, Trial] = {}  # by Tune's trial id
        self.idle: set[str] = set()  # tasks that had nothing to run, and are asked again when a trial ends

    def suggest(self, trial_id: str) -> Any:
        # One trial is always let through: its pending request is what makes an autoscaler add a node.
        if len(self.running) >= max(1, self.slots()):
            return None
        trial, deadline = self._next_trial() if self.searching else self._next_refit()
        if trial is None:
            return None if self.running else Searcher.FINISHED
        proposer = self.proposers[trial.task]
        trial.started = time.time()
        remove(proposer.task.trial_path(trial))  # what an earlier attempt left
        proposer.task.ledger.record(trial)
        proposer.study.start(trial)
        self.running[trial_id] = trial
        formula, factor = proposer.estimate(trial)
        order = {
            "trial": trial.to_json(),
            "deadline": deadline,
            "test_seconds": formula.test * factor * TEST_MARGIN,
        }
        return order | ({} if self.searching else {"stop_at": _best_fraction(proposer.task, trial)})

    def end(self, trial_id: str, trial: Trial) -> None:
        """Called once a trial's files are written: its ledger entry is what makes it finished."""
        del self.running[trial_id]
        proposer = self.proposers[trial.task]
        formula, _ = proposer.estimate(trial)
        trial.estimate = formula._replace(training=formula.training * trial.share).total
        trial.ended_at = time.time() - self.clock_zero
        proposer.task.ledger.record(trial)
        proposer.study.tell(trial)
        _discard_spare_weights(proposer.task)
        self.idle.clear()

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Only a trial whose worker died is still running here. It gets one more attempt."""
        if trial := self.running.get(trial_id):
            cause = "Its worker died, perhaps for lack of memory. Try fewer `workers` or a smaller model."
            self.end(trial_id, replace(trial, state="failed" if trial.attempt > 1 else "interrupted", error=cause))

    def _next_trial(self) -> tuple[Trial | None, float]:
        open_tasks = [proposer for name, proposer in self.proposers.items() if name not in self.idle]
        for proposer in sorted(open_tasks, key=self._worker_seconds):
            left, trials = self.deadline - time.time(), proposer.task.trials()
            # No task may take so long that the others' equal shares of the workers no longer fit.
            seconds = left * min(1, max(1, self.slots()) / (len(self.proposers) - len(self.idle)))
            trial = proposer.propose(seconds) if seconds > 0 else None
            if trial is None and not any(t.state != "interrupted" for t in trials):
                # A late model is worth more than none, so a task's cheapest trial always runs.
                seconds = max(seconds, FIRST_MODEL_SECONDS)
                trial = proposer.propose(seconds) or proposer.propose(seconds := math.inf)
            if trial:
                return trial, time.time() + seconds
            self.idle.add(proposer.task.name)
        return None, 0

    def _next_refit(self) -> tuple[Trial | None, float]:
        if not self.refits or time.time() >= self.deadline:
            return None, 0
        rounds = math.ceil(len(self.refits) / max(1, self.slots()))
        return self.refits.pop(0), time.time() + (self.deadline - time.time()) / rounds

    def _worker_seconds(self, proposer: Proposer) -> tuple[bool, float]:
        """Tasks without a trial go first, then the one that has had the least time."""
        trials = proposer.task.trials()
        running = [proposer.estimate(trial) for trial in trials if trial.state == "running"]
        ended = sum(trial.seconds for trial in trials if trial.ended)
        return bool(trials), ended + sum(formula.total * factor for formula, factor in running)

    # Tune's own snapshots are never restored: the ledger is the record.
    def save_to_dir(self, checkpoint_dir: str, session_str: str = "default") -> None:
        pass


def _best_fraction(task: TaskFolder, refit: Trial) -> float:
    """How far through its schedule the original's first fit was at its best."""
    original = next(trial for trial in task.trials() if trial.number == refit.refit_of)
    first_fit = [point for point in original.curve if point.fraction * task.fits <= 1 + 1e-9]
    return max(first_fit, key=lambda point: point.merit).fraction * task.fits


def _discard_spare_weights(task: TaskFolder) -> None:
    """Keep the weights that selection may want: the best trials, each arm's best, recipes and refits."""
    ranked = [trial for trial in best_first(task.trials()) if trial.usable]
    leaders = {(trial.family, trial.backbone): trial for trial in reversed(ranked)}
    wanted = [*ranked[: max_trials_needed(max(1, task.max_members // task.fits))], *leaders.values()]
    numbers = {trial.number for trial in wanted}
    for trial in task.trials():
        kept = trial.number in numbers or (trial.state == "finished" and (trial.name or not trial.usable))
        if trial.ended and not kept:
            task.discard_weights(trial)
