"""What a search found out about itself when it ended: its hardware, and whether going on would help."""

import shlex
from dataclasses import asdict, dataclass
from typing import Any

from tunery.store.files import read_json, remove, replacing, write_json
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.sweep import dump_sweep
from tunery_trainables.errors import naming_damage

REVIEW, SWEEP = "review.json", "sweep.yaml"


@dataclass(frozen=True)
class Outlook:
    """Whether a longer search would help a task, and the limits with which to resume it."""

    helps: bool
    reason: str
    budget: str | None = None  # as `--budget` takes it, so it counts the time that is spent
    trials: int | None = None


def save_review(run: RunFolder, machine: str | None, outlooks: dict[str, Outlook]) -> None:
    tasks = {name: asdict(outlook) for name, outlook in outlooks.items()}
    write_json(run.path / REVIEW, {"machine": machine, "ledger": _progress(run), "tasks": tasks})
    sweep = {key: value for key, value in run.manifest["sweep"].items() if value is not None}
    if not all(task.settings.data for task in run.tasks.values()):  # the rows were given in memory
        remove(run.path / SWEEP)
        return
    with replacing(run.path / SWEEP) as draft:
        draft.write_text(dump_sweep(sweep | {"out": "."}), encoding="utf-8")


def machine_of(run: RunFolder) -> str | None:
    """None for a cluster, and for a run that has not searched or is older than this record."""
    return _review(run).get("machine")


def outlook_of(run: RunFolder, task: TaskFolder) -> dict[str, Any] | None:
    """With the command that acts on it. None if trials have run since it was written."""
    review = _review(run)
    if review.get("ledger") != _progress(run) or task.name not in review["tasks"]:
        return None
    outlook = Outlook(**review["tasks"][task.name])
    return asdict(outlook) | {"command": _command(run, outlook) if outlook.helps else None}


def _command(run: RunFolder, outlook: Outlook) -> str:
    limits = {name: value for name in ("budget", "trials") if (value := getattr(outlook, name))}
    if not (run.path / SWEEP).exists():
        keywords = [f"{name}={value!r}" for name, value in {"out": str(run.path), **limits}.items()]
        return f"tunery.run(..., {', '.join(keywords)})"
    flags = [part for name, value in limits.items() for part in (f"--{name}", str(value))]
    return shlex.join(["tunery", "run", str(run.path / SWEEP), *flags])


def _review(run: RunFolder) -> dict[str, Any]:
    with naming_damage(run.path / REVIEW):
        return read_json(run.path / REVIEW) if (run.path / REVIEW).exists() else {}


def _progress(run: RunFolder) -> list[int]:
    trials = run.ledger.trials()
    return [len(trials), sum(trial.ended for trial in trials)]
