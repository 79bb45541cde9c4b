"""The ledger: an append-only file in which a trial's last line is its state."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tunery_trainables.errors import naming_damage

TrialState = Literal["running", "finished", "stopped", "diverged", "collapsed", "failed", "interrupted"]
STORED_SCORE = "merit"  # the key of `adjusted_score` in the file
NEARLY_ALL = 0.98  # of a schedule: the rate has all but decayed by then


class Point(NamedTuple):
    """One validation of a running trial."""

    fraction: float  # of the trial's own schedule
    score: float
    adjusted_score: float  # of the best state so far; higher is better
    loss: float | None
    time: float | None = None  # since the epoch, which stays true when a trial goes on from a checkpoint


@dataclass
class Trial:
    """One configuration's training and its result: a line of the ledger."""

    task: str
    number: int
    family: str
    backbone: str | None  # a folder name under `backbones`
    config: dict[str, Any]
    seed: int
    origin: str = "search"  # or the start or recipe that it carries out
    name: str | None = None  # of its recipe
    params: dict[str, Any] | None = None  # what Optuna drew, if it is in the searched space
    rows: int | None = None  # the size of its sample, if it does not train on every row
    refit_of: int | None = None
    state: TrialState = "running"
    crashes: int = 0  # times that its worker died
    cpus: int = 1
    gpus: float = 0
    estimate: float = 0.0  # seconds by the family's own formula, for the work that was done
    share: float = 1.0  # of the planned schedule that the deadline left
    allowance: float = 0.0  # the seconds that it was given, if it had a limit
    started: float = 0.0  # since the epoch
    seconds: float = 0.0
    started_at: float | None = None  # on the budget's clock
    ended_at: float = 0.0
    node: str | None = None
    curve: list[Point] = field(default_factory=list)
    score: float | None = None  # on validation, at the best state
    adjusted_score: float | None = None
    fit_scores: list[float] = field(default_factory=list)  # one per fold and seed
    error: str | None = None
    offsets: list[float] | None = None  # on its log class weights, which would have helped it

    @property
    def ended(self) -> bool:
        return self.state not in ("running", "interrupted")

    @property
    def usable(self) -> bool:
        return self.state == "finished" and self.refit_of is None

    @property
    def whole(self) -> bool:
        """Whether it trained as its configuration says: on every row, to the end of its schedule."""
        return self.rows is None and self.share >= NEARLY_ALL

    @property
    def extent(self) -> str:
        """In words, how far it falls short of that."""
        parts = []
        if self.share < NEARLY_ALL:
            parts.append(f"{self.share:.0%} of its schedule")
        if self.rows is not None:
            parts.append(f"on a sample of {self.rows:,} rows")
        return ", ".join(parts)

    @classmethod
    def from_json(cls, line: str | bytes) -> "Trial":
        fields = json.loads(line)
        fields["adjusted_score"] = fields.pop(STORED_SCORE)
        return cls(**fields | {"curve": [Point(*point) for point in fields["curve"]]})

    def to_json(self) -> str:
        fields = asdict(self)
        fields[STORED_SCORE] = fields.pop("adjusted_score")
        return json.dumps(fields)


def best_first(trials: list[Trial]) -> list[Trial]:
    """Usable trials by adjusted score, then the others."""
    return sorted(
        trials, key=lambda trial: (not trial.usable, trial.adjusted_score is None, -(trial.adjusted_score or 0))
    )


class Ledger:
    """The record of a run's trials."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tasks: dict[str, dict[int, Trial]] = {}
        self._read = 0

    def trials(self, task: str | None = None) -> list[Trial]:
        """As they stand now, whichever process wrote them."""
        self._catch_up()
        tasks = self._tasks.values() if task is None else [self._tasks.get(task, {})]
        return [trial for trials in tasks for trial in trials.values()]

    def record(self, trial: Trial) -> None:
        self._catch_up()
        with self.path.open("ab") as file:
            file.truncate(self._read)  # drops a line that a crash left unfinished
            file.write(trial.to_json().encode() + b"\n")
            file.flush()
            if trial.ended:
                os.fsync(file.fileno())

    def mark_interrupted(self, state: TrialState = "running", clock: float = 0.0) -> None:
        """Call when no search is under way, with the budget's clock. The next search runs these trials again."""
        for trial in self.trials():
            if trial.state == state:
                ran = 0.0 if trial.started_at is None else clock - trial.started_at
                self.record(replace(trial, state="interrupted", crashes=0, seconds=max(trial.seconds, ran)))

    def _catch_up(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                with naming_damage(self.path):
                    trial = Trial.from_json(line)
                self._tasks.setdefault(trial.task, {})[trial.number] = trial
                self._read += len(line)
