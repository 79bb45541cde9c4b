"""A run folder: what is where, and who may write to it."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from tunery.common.errors import InputError
from tunery.store.backbones import check_backbone, rename_old_weights
from tunery.store.damage import check_records, check_weights
from tunery.store.files import make_private, read_json, remove, write_json
from tunery.store.ledger import Ledger
from tunery.store.task_folder import TaskFolder
from tunery_trainables.errors import naming_damage, unknown

FORMAT = 2
MANIFEST, LEDGER, LOCK = "run.json", "ledger.jsonl", ".lock"
MANIFEST_KEYS = {"format", "id", "tasks", "sweep"}
UNFINISHED = "unfinished"  # a key of the manifest while a run is being made from others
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
    """How a run stands."""

    state: str = "running"  # then finished, partial (some trials or models failed), interrupted or failed
    seconds: float = 0.0  # of the budget, over all resumes
    warnings: list[str] = field(default_factory=list)
    mlflow_run_id: str | None = None


class RunFolder:
    """A run on disk."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        if not is_run(self.path):
            raise InputError(f"{path} is not a run folder. Name a folder that `tunery run` made.")
        with naming_damage(self.path / MANIFEST):
            self.manifest = read_json(self.path / MANIFEST)
            if self.manifest["format"] > FORMAT:
                raise InputError(f"The run in {path} was written by a newer tunery. Upgrade tunery to open it.")
        self.ledger = Ledger(self.path / LEDGER)

    @classmethod
    def create(cls, path: Path, sweep: dict[str, Any], tasks: list[str], unfinished: bool = False) -> Self:
        versions = {library: version(library) for library in LIBRARIES}
        identity = {"format": FORMAT, "id": uuid.uuid4().hex, "created": time.time(), "versions": versions}
        if unfinished:
            identity[UNFINISHED] = True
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

    def require_records(self) -> None:
        """For a command that reports on the trials. While a search is under way, its records are incomplete."""
        status = self.status()
        if status.state == "running" or UNFINISHED in self.manifest:
            return
        try:
            for task in self.tasks.values():
                check_records(task)
        except InputError:
            if self.status() == status:  # or else a resume has just begun
                raise

    def require_whole(self) -> None:
        """For a run that is about to be extended, or that another is made from."""
        if UNFINISHED in self.manifest:
            raise InputError(f"The `compress` or `ensemble` that made {self.path} did not finish. Run it again.")
        self.require_records()
        for folder in self._backbones():
            check_backbone(folder)
        for task in self.tasks.values():
            check_weights(task)

    def require_search(self) -> None:
        """A compressed model's trials are steps towards it, not candidates to add to or to choose among."""
        self.require_whole()
        if any("compression" in (task.outcome() or {}) for task in self.tasks.values()):
            raise InputError(f"{self.path} holds a compressed model, not a search. Use the run that it was made from.")

    def upgrade(self) -> None:
        """Call before changing a run, so that an older tunery refuses what it would misread."""
        if self.manifest["format"] == FORMAT:
            return
        with suppress(PermissionError):  # it is another user's, who has chosen to share it
            make_private(self.path)
        for folder in self._backbones():
            rename_old_weights(folder)
        self.manifest["format"] = FORMAT
        write_json(self.path / MANIFEST, self.manifest)

    def _backbones(self) -> list[Path]:
        return sorted(self.path.glob("backbones/[!.]*"))  # drafts are hidden

    def save_sweep(self, sweep: dict[str, Any]) -> None:
        self.upgrade()
        self.manifest["sweep"] = sweep
        write_json(self.path / MANIFEST, self.manifest)

    def status(self) -> Status:
        file = self.path / "status.json"
        with naming_damage(file):
            return Status(**read_json(file)) if file.exists() else Status()

    def save_status(self, status: Status) -> None:
        write_json(self.path / "status.json", asdict(status))


def is_run(path: Path) -> bool:
    """Whether it is a run folder, even one whose manifest is damaged. One that is closed to this user raises."""
    try:
        return set(read_json(path / MANIFEST)) >= MANIFEST_KEYS
    except (InputError, TypeError):
        return (path / LEDGER).is_file() and (path / "tasks").is_dir()


def new_path(name: str) -> Path:
    return (HOME / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}").absolute()


@contextmanager
def new_run(path: Path, sweep: dict[str, Any], task: str) -> Iterator[RunFolder]:
    """A run that is made from others. It cannot be resumed, so it takes the place of one that did not finish."""
    existed = path.exists()
    with writing(path):
        if is_run(path):
            if UNFINISHED not in RunFolder(path).manifest:
                raise InputError(f"{path} holds a run already. Choose another --out.")
            _remove_contents(path)
        run = RunFolder.create(path, sweep, [task], unfinished=True)
        try:
            yield run
        except BaseException:
            if not run.task().model.exists():
                clear(path, keep_folder=existed)
            raise
        del run.manifest[UNFINISHED]
        write_json(path / MANIFEST, run.manifest)


def clear(path: Path, keep_folder: bool) -> None:
    _remove_contents(path)
    remove(path / MANIFEST)
    remove(path / LOCK if keep_folder else path)


def _remove_contents(path: Path) -> None:
    """The manifest stays, so that a kill on the way leaves a folder that tunery knows as its own."""
    for leftover in list(path.iterdir()):
        if leftover.name not in (MANIFEST, LOCK):
            remove(leftover)


def _make_place(path: Path) -> None:
    """A run holds rows, so it is its owner's alone. A data file's own mode would not tell who can reach that file."""
    if not path.exists():
        path.mkdir(0o700, parents=True, exist_ok=True)
        return
    if path.is_file() or {p.name for p in path.iterdir()} - {LOCK, f".new-{MANIFEST}"}:
        raise InputError(f"{path} exists and is not a run folder. Choose another --out.")
    try:
        make_private(path)
    except PermissionError:
        raise InputError(f"{path} cannot be closed to other users. Give --out a new folder inside it.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold a run folder, or an empty place for one. The system releases the lock when its holder dies."""
    if not is_run(path):
        _make_place(path)
    lock = FileLock(path / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another tunery is writing to {path}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
