"""What a search found out about itself when it ended: its hardware, and whether going on would help."""

import shlex
from dataclasses import asdict, dataclass, replace
from typing import Any

from tunery.common.errors import InputError
from tunery.store.files import job_inputs, read_json, remove, replacing, write_json
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.sweep import dump_sweep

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
    if job_inputs(run.path).exists():
        started_by = "submit"
    else:
        started_by = "run" if all(task.settings.data for task in run.tasks.values()) else "python"
    review = {"machine": machine, "started_by": started_by, "ledger": _progress(run), "tasks": tasks}
    write_json(run.path / REVIEW, review)
    if started_by != "run":  # its rows are in no file that lasts
        remove(run.path / SWEEP)
        return
    sweep = {key: value for key, value in run.manifest["sweep"].items() if value is not None}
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
    if outlook.trials:  # the flag holds for every task, and must lower no other's limit
        outlook = replace(outlook, trials=max(outlook.trials, *(it.settings.trials or 0 for it in run.tasks.values())))
    return asdict(outlook) | {"command": _command(run, outlook, review["started_by"]) if outlook.helps else None}


def _command(run: RunFolder, outlook: Outlook, started_by: str) -> str:
    limits = {name: value for name in ("budget", "trials") if (value := getattr(outlook, name))}
    if started_by == "python":
        keywords = [f"{name}={value!r}" for name, value in {"out": str(run.path), **limits}.items()]
        return f"tunery.run(..., {', '.join(keywords)})"
    flags = [part for name, value in limits.items() for part in (f"--{name}", str(value))]
    if started_by == "submit":
        return f"tunery submit ... {shlex.join(['--out', str(run.path), *flags])}"
    return shlex.join(["tunery", "run", str(run.path / SWEEP), *flags])


def _review(run: RunFolder) -> dict[str, Any]:
    """It is only advice, which the next resume writes anew, so a run is whole without it."""
    try:
        return read_json(run.path / REVIEW)
    except InputError:
        return {}


def _progress(run: RunFolder) -> list[int]:
    trials = run.ledger.trials()
    return [len(trials), sum(trial.ended for trial in trials)]
