"""Where a run's time went."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tunery.data.wording import counted
from tunery.report.scales import round_step
from tunery.store.ledger import Trial

TICKS = 6
HANDOVER = 0.05  # seconds by which a worker's next trial may seem to overlap its last


class Span(NamedTuple):
    """The time for which a trial held a worker, on the budget's clock."""

    start: float
    end: float
    trial: Trial

    @property
    def waited(self) -> float:
        """For its worker to start and load its libraries."""
        return max(0.0, self.end - self.start - self.trial.seconds)


def span_of(trial: Trial) -> Span:
    # A trial that the end of the search cut off has no end, and one of format 1 has no start.
    start = max(0.0, trial.ended_at - trial.seconds) if trial.started_at is None else trial.started_at
    return Span(start, trial.ended_at if trial.ended_at > start else start + trial.seconds, trial)


def lanes_of(trials: list[Trial]) -> list[list[Span]]:
    """As many as there were trials at once."""
    lanes: list[list[Span]] = []
    for span in sorted(map(span_of, trials), key=lambda span: span.start):
        if free := next((lane for lane in lanes if lane[-1].end <= span.start + HANDOVER), None):
            free.append(span)
        else:
            lanes.append([span])
    return lanes


@dataclass(frozen=True)
class Timeline:
    trials: list[Trial]  # of every task, as they share the workers
    seconds: float  # that the run has used
    machine: str | None

    @cached_property
    def lanes(self) -> list[list[Span]]:
        return lanes_of(self.trials)

    @cached_property
    def first(self) -> float:
        return self.lanes[0][0].start

    @cached_property
    def last(self) -> float:
        return max(lane[-1].end for lane in self.lanes)

    @cached_property
    def length(self) -> float:
        return max(self.seconds, self.last, 1.0)

    @cached_property
    def longest_wait(self) -> float:
        return max(span.waited for lane in self.lanes for span in lane)

    def ticks(self) -> list[float]:
        unit = max(unit for unit in (1, 60, 3600) if unit == 1 or self.length >= 3 * unit)
        step = unit * round_step(max(1.0, self.length / unit / TICKS))
        return [n * step for n in range(int(self.length / step) + 1)]

    def hardware(self) -> str:
        cores, gpus = (max(getattr(trial, kind) for trial in self.trials) for kind in ("cpus", "gpus"))
        each = counted(cores, "core") + (f" and up to {gpus:g} GPU" if gpus else "")
        nodes = len({trial.node for trial in self.trials if trial.node})
        place = self.machine or (counted(nodes, "node") if nodes else None)
        workers = f"{counted(len(self.lanes), 'trial')} at a time, with {each} each"
        return f"On {place}: {workers}." if place else f"{workers}."
