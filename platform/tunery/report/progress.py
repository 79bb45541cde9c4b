"""Progress on standard error: a live display on a terminal, plain lines elsewhere."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from tunery.common.budget import spell
from tunery.common.terminal import printable
from tunery.report.wording import score
from tunery.store.ledger import Trial, best_first
from tunery.store.run_folder import RunFolder
from tunery.store.summary import validation_score

HEARTBEAT_SECONDS = 30  # between status lines, without a terminal


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.warnings: list[str] = []
        self._live: Live | None = None
        self._announced: set[tuple[str, int]] = set()
        self._last_line = time.monotonic()

    def say(self, line: str) -> None:
        self.console.print(printable(line))
        self._last_line = time.monotonic()

    def warn(self, line: str) -> None:
        if line not in self.warnings:
            self.warnings.append(line)
            self.say(f"Note: {line}")

    @contextmanager
    def watching(self, run: RunFolder) -> Iterator[None]:
        self._announced = {(trial.task, trial.number) for trial in run.ledger.trials() if trial.ended}
        if not self.console.is_terminal:
            yield
            return
        with Live(console=self.console, transient=True, auto_refresh=False) as self._live:
            yield
        self._live = None

    def update(self, run: RunFolder, seconds_left: float) -> None:
        trials = run.ledger.trials()
        for trial in trials:
            if trial.ended and (trial.task, trial.number) not in self._announced:
                self._announced.add((trial.task, trial.number))
                task = run.task(trial.task)
                result = trial.error or f"{task.plan.metric} {score(validation_score(task, trial))}"
                result = "" if trial.refit_of is not None and not trial.error else f": {result}"
                extent = f" ({trial.extent})" if trial.extent else ""
                self.say(f"{_title(run, trial)} {trial.state} after {trial.seconds:.0f}s{extent}{result}")
        running = [trial for trial in trials if trial.state == "running"]
        if self._live:
            lines = [f"  {_title(run, trial)}: {_position(trial)}" for trial in running[:12]]
            self._live.update(Text(printable("\n".join([_summary(run, running, seconds_left), *lines]))), refresh=True)
        elif time.monotonic() - self._last_line > HEARTBEAT_SECONDS:
            self.say(_summary(run, running, seconds_left))


def _title(run: RunFolder, trial: Trial) -> str:
    task = f"{trial.task} " if len(run.tasks) > 1 else ""
    kind = f"Trial {trial.number}" if trial.refit_of is None else f"Refit of trial {trial.refit_of}"
    return f"{task}{kind} ({run.task(trial.task).describe(trial)})"


def _position(trial: Trial) -> str:
    checked = f", {trial.curve[-1].score:.3f} at {trial.curve[-1].fraction:.0%}" if trial.curve else ""
    return f"running for {spell(time.time() - trial.started)}{checked}"


def _summary(run: RunFolder, running: list[Trial], seconds_left: float) -> str:
    parts = [f"{spell(seconds_left)} left"] if math.isfinite(seconds_left) else []
    parts.append(f"{len(running)} running")
    for name, task in run.tasks.items():
        if usable := [trial for trial in best_first(task.trials()) if trial.usable]:
            best = score(validation_score(task, usable[0]))
            parts.append(f"best {task.plan.metric} {best}" + (f" on {name}" if len(run.tasks) > 1 else ""))
    return ", ".join(parts)
