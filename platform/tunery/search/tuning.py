"""Hand a run's tasks to Ray Tune."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune

from tunery.data.splits import folds
from tunery.search.fitting import Fold, TaskRows
from tunery.search.hardware import Placement
from tunery.search.planning import space_of
from tunery.search.proposals import Proposer
from tunery.search.ray_start import node_resources
from tunery.search.recorder import Recorder, StopHopeless
from tunery.search.searcher import SweepSearcher
from tunery.search.trainable import Supplies, TrialTrainable
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder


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
    sweep, tasks = folder.manifest["sweep"], folder.tasks
    proposers = {name: Proposer(task, space_of(task, shape), sweep["seed"]) for name, task in tasks.items()}
    searcher = SweepSearcher(
        proposers, _live_slots(shape), deadline, clock_zero, [Trial.from_json(refit) for refit in refits]
    )
    backbones = folder.path / "backbones"
    names = {name for task in tasks.values() for name in task.plan.backbones.values()}
    supplies = Supplies(
        rows={name: ray.put(task_rows(task, sweep["seed"], refit=bool(refits))) for name, task in tasks.items()},
        backbones=backbones,
        backbone_files={name: ray.put(_files(backbones / name)) for name in names if sweep["address"]},
    )
    # A Tuner would pickle the searcher, and every row with it, for a restore that the ledger does better.
    tune.run(
        tune.with_parameters(TrialTrainable, supplies=supplies),
        resources_per_trial={"cpu": shape.threads, "gpu": shape.gpus},
        search_alg=searcher,
        scheduler=StopHopeless(tasks),
        callbacks=[Recorder(tasks, searcher)],
        num_samples=-1,
        reuse_actors=True,
        raise_on_failed_trial=False,
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        storage_path=str(scratch),
        trial_dirname_creator=lambda trial: trial.trial_id,
        verbose=0,
    )


def task_rows(task: TaskFolder, seed: int, refit: bool = False) -> TaskRows:
    """Only a refit, which comes after selection, is given the test labels."""
    data, count, shuffled = task.data, task.plan.folds, np.random.default_rng(seed).permutation
    train, validation, test = (data.examples(split) for split in ("train", "validation", "test"))
    hidden = [example._replace(target=None) for example in test]
    if count > 1 and not refit:
        assigned = folds(task.selection_rows, data.problem, count, task.settings.split_seed)
        parts = [Fold(shuffled(np.flatnonzero(assigned != n)), np.flatnonzero(assigned == n)) for n in range(count)]
        return TaskRows(task.metric, task.selection_rows, parts, task.settings.seeds, hidden)
    examples, held_out = validation + train, np.arange(len(validation))
    if not refit:
        parts = [Fold(len(validation) + shuffled(len(train)), held_out)]
        return TaskRows(task.metric, examples, parts, task.settings.seeds, hidden)
    numeric = data.problem.kind == "number"
    examples = examples + test
    labelled = [
        n for n, example in enumerate(examples) if example.target is not None and (numeric or example.target >= 0)
    ]
    return TaskRows(task.metric, examples, [Fold(shuffled(labelled), held_out)], task.settings.seeds, hidden)


def _files(folder: Path) -> dict[str, np.ndarray]:
    return {file.name: np.fromfile(file, np.uint8) for file in folder.iterdir()}


def _live_slots(shape: Placement) -> Callable[[], int]:
    """Tune asks ten times a second, and nodes come and go far more slowly."""
    count = lru_cache(maxsize=1)(lambda second: shape.slots(node_resources()))
    return lambda: count(int(time.monotonic()))
