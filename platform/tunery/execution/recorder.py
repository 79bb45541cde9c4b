"""The driver's side of a running trial: stop it if it is hopeless, and write down what it reports."""

import time
from dataclasses import replace
from typing import Any

import ray
from ray.tune import Callback, Stopper
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.stopper import NoopStopper

from tunery.execution.searcher import SweepSearcher
from tunery.search.stopping import should_prune
from tunery.store.ledger import Trial
from tunery.store.task_folder import TaskFolder


class Pruner(FIFOScheduler):
    """The scheduler that stops trials which cannot reach the best few."""

    def __init__(self, tasks: dict[str, TaskFolder]) -> None:
        super().__init__()
        self.tasks = tasks

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        ours = Trial.from_json(result["trial"])
        task = self.tasks[ours.task]
        may_stop = task.settings.early_stopping and ours.name is None and ours.refit_of is None
        hopeless = may_stop and should_prune(ours, ours.curve[-1], task.trials())
        return TrialScheduler.STOP if hopeless else TrialScheduler.CONTINUE


class Recorder(Callback):
    """The callback that writes what trials report into the run folder."""

    def __init__(self, tasks: dict[str, TaskFolder], searcher: SweepSearcher) -> None:
        self.tasks, self.searcher = tasks, searcher
        self.started: set[str] = set()

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: dict, **_: Any) -> None:
        # Taken out of the result, or Tune would keep the weights alive for as long as it runs.
        ours, files = Trial.from_json(result.pop("trial")), result.pop("files")
        task = self.tasks[ours.task]
        try:
            fit, checkpoint = ray.get(files) if files else (None, None)
        except ray.exceptions.ObjectLostError:  # its node died right after it reported
            self.searcher.on_trial_complete(trial.trial_id, error=True)
        if trial.trial_id not in self.searcher.running:
            return
        if fit:
            task.save_fit(ours, fit)
        if checkpoint:
            task.save_checkpoint(ours, checkpoint)
        if not result["done"]:
            task.ledger.record(ours)
            self.searcher.running[trial.trial_id] = ours
        elif ours.ended:
            self.searcher.end(trial.trial_id, ours)
        else:
            best = max((point.score for point in ours.curve), key=lambda score: task.metric.sign * score)
            self.searcher.end(
                trial.trial_id, replace(ours, state="stopped", score=best, adjusted_score=ours.curve[-1].adjusted_score)
            )

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self.started.add(trial.trial_id)


class StopWaiting(Stopper):
    """A stopper for the deadline, if all that is left are trials still waiting for a node."""

    def __init__(self, recorder: Recorder) -> None:
        self.searcher, self.started = recorder.searcher, recorder.started

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        if time.time() < self.searcher.deadline or self.started & self.searcher.running.keys():
            return False
        return all(search.task.has_ended_trial for search in self.searcher.searches.values())

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return NoopStopper, ()  # Tune pickles its stopper into snapshots that are never read
