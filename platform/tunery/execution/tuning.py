"""Hand a run's tasks to Ray Tune."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune

from tunery.data.splits import folds
from tunery.data.task import SPARE
from tunery.execution.capacity import Capacity
from tunery.execution.fitting import Fold, TaskRows
from tunery.execution.recorder import Pruner, Recorder, StopWaiting
from tunery.execution.searcher import SweepSearcher
from tunery.execution.task_search import TaskSearch
from tunery.execution.trainable import SharedObjects, TrialTrainable
from tunery.search.placement import Placement
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.sweep import Sweep


def tune_run(
    scratch: Path,
    run: str,
    placement: dict[str, Any],
    deadline: float,
    clock_zero: float,
    refits: list[str],
) -> None:
    """Search until the deadline or, if there are refits, run only those."""
    folder, shape = RunFolder(run), Placement(**placement)
    sweep, tasks = Sweep(**folder.manifest["sweep"]), folder.tasks
    searches = {name: TaskSearch(task, shape, sweep.seed) for name, task in tasks.items()}
    searcher = SweepSearcher(
        searches, Capacity(shape), deadline, clock_zero, [Trial.from_json(refit) for refit in refits]
    )
    backbones = folder.path / "backbones"
    names = {name for task in tasks.values() for name in task.plan.backbones.values()}
    shared = SharedObjects(
        rows={name: ray.put(task_rows(task, sweep, refit=bool(refits))) for name, task in tasks.items()},
        backbones=backbones,
        backbone_files={name: ray.put(_files(backbones / name)) for name in names if sweep.address},
    )
    recorder = Recorder(tasks, searcher)
    _spare_tune_mlflow()
    # A Tuner would pickle the searcher, and every row with it, for a restore that the ledger does better.
    tune.run(
        tune.with_parameters(TrialTrainable, shared=shared),
        search_alg=searcher,
        scheduler=Pruner(tasks),
        callbacks=[recorder],
        stop=StopWaiting(recorder),
        num_samples=-1,
        reuse_actors=True,
        raise_on_failed_trial=False,
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        storage_path=str(scratch),
        trial_dirname_creator=lambda trial: trial.trial_id,
        verbose=0,
    )


def task_rows(task: TaskFolder, sweep: Sweep, refit: bool = False) -> TaskRows:
    data, shuffled = task.data, np.random.default_rng(sweep.seed).permutation
    train, validation, test = (data.examples(split) for split in ("train", "validation", "test"))
    if task.plan.folds > 1 and not refit:
        examples = task.selection_rows
        assigned = folds(examples, data.problem, task.plan.folds, task.settings.split_seed)
        parts = [(np.flatnonzero(assigned != n), np.flatnonzero(assigned == n)) for n in range(task.plan.folds)]
    else:
        examples = validation + train
        if refit:  # it comes after selection, and is the only kind of trial that is given test labels
            examples += data.examples(SPARE) + (test if task.has_test_labels else [])
        parts = [(np.arange(0 if refit else len(validation), len(examples)), np.arange(len(validation)))]
    learnable = data.problem.learnable(data.problem.targets(examples))
    return TaskRows(
        metric=task.metric,
        examples=examples,
        folds=[Fold(shuffled(trained_on[learnable[trained_on]]), held_out) for trained_on, held_out in parts],
        seeds=task.settings.seeds,
        test=[example._replace(target=None) for example in test],
        unlabelled=data.examples("unlabelled"),
        checkpoint_seconds=sweep.checkpoint_every,
    )


def _spare_tune_mlflow() -> None:
    """Tune imports every logger that it has, to count them, and MLflow's takes most of a second if it finds MLflow."""
    if "mlflow" not in sys.modules:
        sys.modules["mlflow"] = None  # type: ignore[assignment]
        import_module("ray.air.integrations.mlflow")
        del sys.modules["mlflow"]


def _files(folder: Path) -> dict[str, np.ndarray]:
    return {file.name: np.fromfile(file, np.uint8) for file in folder.iterdir()}
