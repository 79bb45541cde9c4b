"""One trial, from its rows to its predictions and weights. Runs on a worker and knows nothing of Ray."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tunery.selection.metrics import Metric
from tunery.selection.ranking import collapsed, merit
from tunery.store.ledger import Point, Trial
from tunery.store.task_folder import Fit
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, get_family
from tunery_trainables.recipe import assemble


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

    def take(self, rows: np.ndarray) -> list[Example]:
        return [self.examples[row] for row in rows]


@dataclass(frozen=True)
class Order:
    trial: Trial
    deadline: float  # since the epoch, as it crosses machines
    test_seconds: float  # to keep back for predicting the test rows
    stop_at: float | None = None  # a refit keeps the state at this fraction, where its original was best


class Report(NamedTuple):
    trial: Trial
    fit: Fit | None = None


class Diverged(Exception):
    pass


class TrialRun:
    def __init__(self, order: Order, rows: TaskRows, backbone: Backbone | None, device: str) -> None:
        self.order, self.rows, self.backbone, self.device = order, rows, backbone, device
        self.trial, self.metric, self.problem = order.trial, rows.metric, rows.metric.problem
        self.jobs = [(fold, seed) for seed in range(rows.seeds) for fold in range(len(rows.folds))]
        self.merits: list[float] = []
        self.shares: list[float] = []

    def reports(self) -> Iterator[Report]:
        """One at each validation and one after each fit. The last has the trial's end state."""
        selected = sum(len(fold.validation) for fold in self.rows.folds)
        predictions = np.zeros((selected, self.problem.width), np.float32)
        for fold, seed in self.jobs:
            try:
                fit = yield from self._fit(fold, seed)
            except Diverged:
                yield Report(replace(self.trial, state="diverged", error="The predictions are not finite."))
                return
            predictions[fit.rows] += fit.validation / self.rows.seeds
            yield Report(self.trial, fit)
        targets = self.problem.targets(self.rows.examples[:selected])
        failed_to_learn = collapsed(self.problem, targets, predictions) and not get_family(self.trial.family).baseline
        yield Report(
            replace(
                self.trial,
                state="collapsed" if failed_to_learn else "finished",
                score=self.metric(targets, predictions),
                merit=merit(self.metric, targets, predictions),
                share=fmean(self.shares),
            )
        )

    def _fit(self, fold: int, seed: int) -> Generator[Report, None, Fit]:
        train_rows, rows = self.rows.folds[fold]
        train, validation = self.rows.take(np.sort(train_rows[: self.trial.rows])), self.rows.take(rows)
        targets, done = self.problem.targets(validation), len(self.merits)
        model, best = self._model(), -math.inf
        for progress in model.fit(train, validation, self.trial.seed + seed, self._deadline()):
            if not np.isfinite(progress.predictions).all() or not math.isfinite(progress.loss or 0):
                raise Diverged
            stop_at = self.order.stop_at
            now = merit(self.metric, targets, progress.predictions) if stop_at is None else progress.fraction
            if now >= best:  # a tie goes to the state that has trained longer
                best, predictions, state = now, progress.predictions, model.state()
            fraction, score = (
                (done + progress.fraction) / len(self.jobs),
                self.metric(targets, progress.predictions),
            )
            point = Point(fraction, score, fmean([*self.merits, best]), progress.loss)
            self.trial = replace(self.trial, curve=[*self.trial.curve, point])
            if stop_at is not None and progress.fraction >= stop_at - 0.01:
                break
            if progress.fraction < 1:
                yield Report(self.trial, Fit(fold, seed, rows, predictions))
        del model
        self.merits.append(best)
        self.shares.append(progress.share)
        self.trial = replace(self.trial, fit_scores=[*self.trial.fit_scores, self.metric(targets, predictions)])
        return Fit(fold, seed, rows, predictions, self._predict(state, self.rows.test), state)

    def _predict(self, state: dict[str, np.ndarray], examples: Sequence[Example]) -> np.ndarray:
        """From the stored state, as a served model would, so that serving reproduces the test score."""
        if not examples:
            return np.empty((0, self.problem.width), np.float32)
        model = self._model()
        model.restore(state)
        return model.predict(examples)

    def _model(self) -> Family:
        return assemble(self.trial.family, self.trial.config, self.problem, self.backbone, self.device)

    def _deadline(self) -> float:
        """For the next fit, which gets an equal part of the time left."""
        seconds = (self.order.deadline - time.time()) / (len(self.jobs) - len(self.merits))
        return time.monotonic() + seconds - self.order.test_seconds / len(self.jobs)
