"""Damage that reading would not reveal: a ledger that ends early, or a file of a trial that is gone."""

from pathlib import Path

from tunery.store.files import tensor_names
from tunery.store.task_folder import TaskFolder
from tunery_trainables.errors import naming_damage


def check_records(task: TaskFolder) -> None:
    """For a task whose search has ended."""
    trials = task.trials()
    settled = {task.trial_path(trial) for trial in trials if trial.state != "running"}
    for folder in sorted(task.path.glob("trials/[0-9]*")):
        _require(folder in settled, task.ledger.path, f"it ends before trial {folder.name} does")
    for trial in trials:
        if trial.state == "finished":
            stored = list(task.trial_path(trial).glob("fold*.npz"))
            _require(len(stored) >= len(trial.fit_scores), task.trial_path(trial), "a file of predictions is missing")


def check_weights(task: TaskFolder) -> None:
    """Weights that are gone are no damage: a search discards most, and selection picks among the rest."""
    for file in task.path.glob("trials/*/fold*.safetensors"):
        tensor_names(file)


def _require(holds: bool, path: Path, fault: str) -> None:
    with naming_damage(path):
        if not holds:
            raise ValueError(fault)
