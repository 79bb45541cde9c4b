"""One trial, from its rows to its predictions and weights. Runs on a worker and knows nothing of Ray."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from tunery.selection.metrics import Metric
from tunery.selection.ranking import adjusted_score, collapsed, keeps_new_state, suggested_offsets
from tunery.store.ledger import Point, Trial
from tunery.store.task_folder import Fit
from tunery_trainables.assembly import assemble
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, State, get_family, prefixed, unprefixed

MOST_OFFSETS = 200  # each line of the ledger holds them


class Fold(NamedTuple):
    train: np.ndarray  # indices into the task's examples, shuffled: any head of it is a fair sample
    validation: np.ndarray


@dataclass(frozen=True)
class TaskRows:
    """All that a worker needs of a task. Its test rows have no labels."""

    metric: Metric
    examples: list[Example]  # the selection rows come first
    folds: list[Fold]
    seeds: int
    test: list[Example]
    unlabelled: list[Example]
    checkpoint_seconds: float

    def take(self, rows: np.ndarray) -> list[Example]:
        return [self.examples[row] for row in rows]


@dataclass(frozen=True)
class TrialRequest:
    """A trial to run, with its deadline and what it starts from."""

    trial: Trial
    deadline: float = math.inf  # since the epoch, as it crosses machines
    test_seconds: float = 0  # to keep back for predicting the test rows
    stop_at: float | None = None  # a refit keeps the state at this fraction, where its original was best
    checkpoint: State | None = None  # of an earlier attempt
    start: State | None = None  # of a trained model, which goes on learning


class TrialUpdate(NamedTuple):
    """A trial as it stands now, and any files to write for it."""

    trial: Trial
    fit: Fit | None = None
    checkpoint: State | None = None


class Best(NamedTuple):
    """A fit's best state so far."""

    adjusted_score: float
    predictions: np.ndarray
    state: State


class Diverged(Exception):
    pass


class TrialRun:
    """The fits of one trial, one for each fold and seed."""

    def __init__(self, request: TrialRequest, rows: TaskRows, backbone: Backbone | None, device: str) -> None:
        self.request, self.rows, self.backbone, self.device = request, rows, backbone, device
        self.trial, self.metric, self.problem = request.trial, rows.metric, rows.metric.problem
        self.jobs = [(fold, seed) for seed in range(rows.seeds) for fold in range(len(rows.folds))]
        selected = sum(len(fold.validation) for fold in rows.folds)
        self.predictions = np.zeros((selected, self.problem.width), np.float32)
        self.done: list[list[float]] = []  # the adjusted score and the schedule's share of each finished fit
        self.best: Best | None = None
        self.resume_from: State | None = None
        if request.checkpoint:
            self._restore(request.checkpoint)
        self.started = time.monotonic() - self.trial.seconds
        self.checkpointed = time.monotonic()

    def updates(self) -> Iterator[TrialUpdate]:
        """One at each validation and one after each fit. The last has the trial's end state."""
        for fold, seed in self.jobs[len(self.done) :]:
            try:
                fit = yield from self._fit(fold, seed)
            except Diverged:
                yield TrialUpdate(
                    self._now(state="diverged", error="Diverged: the loss or a prediction is not finite.")
                )
                return
            self.predictions[fit.rows] += fit.validation / self.rows.seeds
            yield TrialUpdate(self._now(), fit, self._checkpoint(None) if len(self.done) < len(self.jobs) else None)
        targets = self.problem.targets(self.rows.examples[: len(self.predictions)])
        unlearnt = collapsed(self.problem, targets, self.predictions) and not get_family(self.trial.family).baseline
        yield TrialUpdate(
            self._now(
                state="collapsed" if unlearnt else "finished",
                score=self.metric(targets, self.predictions),
                adjusted_score=adjusted_score(self.metric, targets, self.predictions),
                share=fmean(share for _, share in self.done),
                offsets=self._offsets(targets),
            )
        )

    def _offsets(self, targets: np.ndarray) -> list[float] | None:
        if not 0 < len(self.problem.classes) <= MOST_OFFSETS:
            return None
        return suggested_offsets(self.metric, targets, self.predictions).round(3).tolist()

    def _fit(self, fold: int, seed: int) -> Generator[TrialUpdate, None, Fit]:
        train_rows, rows = self.rows.folds[fold]
        train, validation = self.rows.take(np.sort(train_rows[: self.trial.rows])), self.rows.take(rows)
        targets, stop_at, model = self.problem.targets(validation), self.request.stop_at, self._model()
        model.start_from, model.resume_from, self.resume_from = self.request.start, self.resume_from, None
        for progress in model.fit(train, validation, self.trial.seed + seed, self._deadline()):
            if not np.isfinite(progress.predictions).all() or not math.isfinite(progress.loss or 0):
                raise Diverged
            predictions = progress.predictions
            keeps_last = stop_at is not None
            if (
                self.best is None
                or keeps_last
                or keeps_new_state(self.metric, targets, self.best.predictions, predictions)
            ):
                self.best = Best(adjusted_score(self.metric, targets, predictions), predictions, model.state())
            point = Point(
                fraction=(len(self.done) + progress.fraction) / len(self.jobs),
                score=self.metric(targets, progress.predictions),
                adjusted_score=fmean([*(earlier for earlier, _ in self.done), self.best.adjusted_score]),
                loss=progress.loss,
                time=round(time.time(), 3),
            )
            self.trial = replace(self.trial, curve=[*self.trial.curve, point])
            if stop_at is not None and progress.fraction >= stop_at - 0.01:
                break
            if progress.fraction < 1:
                due = time.monotonic() - self.checkpointed >= self.rows.checkpoint_seconds
                midway = model.checkpoint() if due else None
                fit = Fit(fold, seed, rows, self.best.predictions)
                yield TrialUpdate(self._now(), fit, self._checkpoint(midway) if midway else None)
        del model
        best, self.best = self.best, None
        assert best, "A family's fit must yield at least once."
        self.done.append([best.adjusted_score, progress.share])
        self.trial = replace(self.trial, fit_scores=[*self.trial.fit_scores, self.metric(targets, best.predictions)])
        return Fit(fold, seed, rows, best.predictions, self._predict(best.state, self.rows.test), best.state)

    def _predict(self, state: State, examples: Sequence[Example]) -> np.ndarray:
        """From the stored state, as a served model would, so that serving reproduces the test score."""
        model = self._model()
        model.restore(state)
        return model.predict(examples or self.rows.examples[:1])[: len(examples)]  # one row proves that it loads

    def _model(self) -> Family:
        family, config = self.trial.family, self.trial.config
        return assemble(family, config, self.problem, self.backbone, self.device, unlabelled=self.rows.unlabelled)

    def _deadline(self) -> float:
        """For the next fit, which gets an equal part of the time left."""
        seconds = (self.request.deadline - time.time()) / (len(self.jobs) - len(self.done))
        return time.monotonic() + seconds - self.request.test_seconds / len(self.jobs)

    def _now(self, **changes: Any) -> Trial:
        return replace(self.trial, seconds=time.monotonic() - self.started, **changes)

    def _checkpoint(self, midway: State | None) -> State:
        """All that another worker needs to go on: between two fits, or from the middle of one."""
        self.checkpointed = time.monotonic()
        trial = np.frombuffer(self._now().to_json().encode(), np.uint8)
        checkpoint: State = {"trial": trial, "predictions": self.predictions.copy(), "done": np.array(self.done)}
        if midway and self.best:
            checkpoint |= {"best_merit": np.array(self.best.adjusted_score), "best_predictions": self.best.predictions}
            checkpoint |= prefixed("best", self.best.state) | prefixed("midway", midway)
        return checkpoint

    def _restore(self, checkpoint: State) -> None:
        then = Trial.from_json(checkpoint["trial"].tobytes())
        self.trial = replace(self.trial, curve=then.curve, fit_scores=then.fit_scores, seconds=then.seconds)
        self.predictions, self.done = checkpoint["predictions"].copy(), checkpoint["done"].tolist()
        if "best_merit" in checkpoint:
            best = unprefixed("best", checkpoint)
            self.best = Best(checkpoint["best_merit"].item(), checkpoint["best_predictions"], best)
            self.resume_from = unprefixed("midway", checkpoint)
