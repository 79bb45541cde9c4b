"""A run folder: what is where, and who may write to it."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from tunery.common.errors import InputError
from tunery.store.files import read_json, remove, write_json
from tunery.store.ledger import Ledger
from tunery.store.task_folder import TaskFolder
from tunery_trainables.errors import unknown

FORMAT = 1
MANIFEST = "run.json"
HOME = Path("tunery-runs")
LIBRARIES = (
    "tunery",
    "torch",
    "transformers",
    "tokenizers",
    "scikit-learn",
    "numpy",
    "ray",
    "optuna",
    "mlflow",
)


@dataclass
class Status:
    state: str = "running"  # then finished, partial (some trials or models failed), interrupted or failed
    seconds: float = 0.0  # of the budget, over all resumes
    warnings: list[str] = field(default_factory=list)
    mlflow_run_id: str | None = None


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not is_run(self.path):
            raise InputError(f"{path} is not a run folder. Name a folder that `tunery run` made.")
        self.manifest = read_json(self.path / MANIFEST)
        if self.manifest["format"] > FORMAT:
            raise InputError(f"The run in {path} was written by a newer tunery. Upgrade tunery to open it.")
        self.ledger = Ledger(self.path / "ledger.jsonl")

    @classmethod
    def create(cls, path: Path, sweep: dict[str, Any], tasks: list[str]) -> Self:
        versions = {library: version(library) for library in LIBRARIES}
        identity = {"format": FORMAT, "id": uuid.uuid4().hex, "created": time.time(), "versions": versions}
        write_json(path / MANIFEST, identity | {"tasks": tasks, "sweep": sweep})
        return cls(path)

    @property
    def id(self) -> str:
        return self.manifest["id"]

    @property
    def log(self) -> Path:
        return self.path / "ray.log"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @cached_property
    def tasks(self) -> dict[str, TaskFolder]:
        return {name: TaskFolder(self.path, name, self.ledger) for name in self.manifest["tasks"]}

    def task(self, name: str | None = None) -> TaskFolder:
        if name is None and len(self.tasks) > 1:
            raise InputError(f"This run has several tasks. Pick one with --task: {', '.join(self.tasks)}.")
        if name is not None and name not in self.tasks:
            raise unknown("task", name, self.tasks)
        return self.tasks[name or next(iter(self.tasks))]

    def chosen_tasks(self, name: str | None) -> list[TaskFolder]:
        return [self.task(name)] if name else list(self.tasks.values())

    def require_search(self) -> None:
        """A compressed model's trials are steps towards it, not candidates to add to or to choose among."""
        if any("compression" in (task.outcome() or {}) for task in self.tasks.values()):
            raise InputError(f"{self.path} holds a compressed model, not a search. Use the run that it was made from.")

    def save_sweep(self, sweep: dict[str, Any]) -> None:
        self.manifest["sweep"] = sweep
        write_json(self.path / MANIFEST, self.manifest)

    def status(self) -> Status:
        file = self.path / "status.json"
        return Status(**read_json(file)) if file.exists() else Status()

    def save_status(self, status: Status) -> None:
        write_json(self.path / "status.json", asdict(status))


def is_run(path: Path) -> bool:
    try:
        return {"format", "id", "tasks", "sweep"} <= set(read_json(path / MANIFEST))
    except (OSError, ValueError, TypeError):
        return False


def new_path(name: str) -> Path:
    return (HOME / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}").absolute()


@contextmanager
def new_run(path: Path, sweep: dict[str, Any], task: str) -> Iterator[RunFolder]:
    """A run that is made from others. It cannot be resumed, so nothing of it is left if that fails."""
    existed = path.exists()
    with writing(path):
        if is_run(path):
            raise InputError(f"{path} holds a run already. Choose another --out.")
        try:
            yield RunFolder.create(path, sweep, [task])
        except BaseException:
            clear(path, keep_folder=existed)
            raise


def clear(path: Path, keep_folder: bool) -> None:
    for leftover in list(path.iterdir()) if keep_folder else [path]:
        remove(leftover)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold a run folder, or an empty place for one. The system releases the lock when its holder dies."""
    leftovers = {".lock", f".new-{MANIFEST}"}
    if path.exists() and not is_run(path) and (path.is_file() or {p.name for p in path.iterdir()} - leftovers):
        raise InputError(f"{path} exists and is not a run folder. Choose another --out.")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another tunery is writing to {path}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
