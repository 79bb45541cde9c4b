"""The driver's side of a running trial: stop it if it is hopeless, and write down what it reports."""

from dataclasses import replace
from typing import Any

import ray
from ray.tune import Callback
from ray.tune.schedulers import FIFOScheduler, TrialScheduler

from tunery.search.searcher import SweepSearcher
from tunery.search.stopping import is_hopeless
from tunery.store.ledger import Trial
from tunery.store.task_folder import TaskFolder


class StopHopeless(FIFOScheduler):
    def __init__(self, tasks: dict[str, TaskFolder]) -> None:
        super().__init__()
        self.tasks = tasks

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        ours = Trial.from_json(result["trial"])
        task = self.tasks[ours.task]
        may_stop = task.settings.early_stopping and ours.name is None and ours.refit_of is None
        hopeless = may_stop and is_hopeless(ours, ours.curve[-1], task.trials())
        return TrialScheduler.STOP if hopeless else TrialScheduler.CONTINUE


class Recorder(Callback):
    def __init__(self, tasks: dict[str, TaskFolder], searcher: SweepSearcher) -> None:
        self.tasks, self.searcher = tasks, searcher

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: dict, **_: Any) -> None:
        # Taken out of the result, or Tune would keep the weights alive for as long as it runs.
        ours, fit = Trial.from_json(result.pop("trial")), result.pop("fit")
        task = self.tasks[ours.task]
        if fit is not None:
            task.save_fit(ours, ray.get(fit))
        if not result["done"]:
            task.ledger.record(ours)
        elif ours.ended:
            self.searcher.end(trial.trial_id, ours)
        else:
            best = max(point.score for point in ours.curve)
            self.searcher.end(trial.trial_id, replace(ours, state="stopped", score=best, merit=ours.curve[-1].merit))
