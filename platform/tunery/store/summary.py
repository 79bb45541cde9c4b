"""A run folder's result as plain data, which `--json` prints."""

from collections import Counter, defaultdict
from statistics import fmean, stdev
from typing import Any

from tunery.selection.metrics import metric_sign
from tunery.store.ledger import Trial
from tunery.store.review import outlook_of
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.sweep import SPLIT_MARK


def summarise(run: RunFolder) -> dict[str, Any]:
    status, states = run.status(), Counter(trial.state for trial in run.ledger.trials())
    outcomes = [(task, task.outcome()) for task in run.tasks.values()]
    return {
        "status": status.state,
        "warnings": status.warnings,
        "run": str(run.path),
        "mlflow_run_id": status.mlflow_run_id,
        "seconds": round(status.seconds, 1),
        "trials": {
            "finished": states["finished"],
            "stopped": states["stopped"] + states["interrupted"],
            "failed": states["failed"] + states["diverged"] + states["collapsed"],
        },
        "tasks": [
            outcome | {"model": str(task.model), "outlook": outlook_of(run, task)}
            for task, outcome in outcomes
            if outcome
        ],
        "repeats": _repeats(run),
    }


def validation_score(task: TaskFolder, trial: Trial) -> float | None:
    """The one score by which a trial is shown and ranked: its adjusted score, in the metric's own sign."""
    return None if trial.adjusted_score is None else trial.adjusted_score * metric_sign(task.plan.metric)


def _repeats(run: RunFolder) -> list[dict[str, Any]]:
    """Mean and spread of the test score, for each task that was repeated over splits."""
    outcomes = defaultdict(list)
    for task in run.tasks.values():
        if (outcome := task.outcome()) and task.settings.splits > 1 and outcome["test"] is not None:
            outcomes[task.name.rpartition(SPLIT_MARK)[0], outcome["metric"]].append(outcome["test"])
    return [
        {"name": name, "metric": metric, "splits": len(scores), "mean": fmean(scores), "spread": stdev(scores)}
        for (name, metric), scores in outcomes.items()
        if len(scores) > 1
    ]
