"""What the ledger says about one task's search."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from tunery.data.task import TARGET
from tunery.report.noise import noise
from tunery.report.plots import Mark, Plot, Series, Triangle, Triple
from tunery.report.settings import Settings, settings_of
from tunery.report.wording import clip, score, setting
from tunery.selection.metrics import LIMIT
from tunery.store.ledger import Trial, best_first
from tunery.store.summary import validation_score
from tunery.store.task_folder import TaskFolder
from tunery_trainables.training.weighting import class_weights

COLOURS = 9  # as many as a default search has families and models
MOST_CURVES = 12  # of finished trials, and as many of stopped ones
MOST_TRIANGLES = 4


class Search:
    def __init__(self, task: TaskFolder, colours: dict[str, str] | None = None) -> None:
        """`colours` gains this task's families and models, so that a run's tasks can share it."""
        self.task, self.metric, self._colours = task, task.metric, {} if colours is None else colours
        self.trials = [trial for trial in best_first(task.trials()) if trial.refit_of is None]
        self.scored = [
            trial
            for trial in self.trials
            if trial.usable and abs(trial.adjusted_score or 0) + abs(trial.score or 0) < LIMIT
        ]
        self.arms: dict[str, list[Trial]] = defaultdict(list)  # the scored trials of each family and model
        for trial in self.scored:
            self.arms[self.arm(trial)].append(trial)
        self.every_arm: dict[str, list[Trial]] = defaultdict(list)  # with the trials that have no score
        for trial in self.trials:
            self.every_arm[self.arm(trial)].append(trial)
            self._colours.setdefault(self.arm(trial), f"c{len(self._colours) % COLOURS}")

    def arm(self, trial: Trial) -> str:
        return f"{trial.family} {Path(self.task.model_name(trial) or '').name}".strip()

    def colour(self, trial: Trial) -> str:
        return self._colours[self.arm(trial)]

    def score(self, trial: Trial) -> float | None:
        return validation_score(self.task, trial)

    @cached_property
    def noise(self) -> float | None:
        return noise(self.task, self.scored)

    def standing(self, trial: Trial) -> str:
        """How a scored trial compares with the best."""
        if trial is self.scored[0]:
            return "the best"
        gap, own_noise = _gap(self.scored[0], trial), noise(self.task, [self.scored[0], trial])
        return f"{gap:.3f} behind, " + ("within noise" if gap <= (own_noise or 0) else "clearly worse")

    def spread(self, arm: str) -> str:
        """Whether the differences between the trials of one family and model mean anything."""
        trials = self.arms[arm]
        if len(trials) == 1:
            return "Only one trial finished, so no setting was compared."
        worst, best = (score(self.score(trial)) for trial in (trials[-1], trials[0]))
        scores = f"{len(trials)} finished trials scored from {worst} to {best}"
        band = noise(self.task, trials) or 0
        near = sum(_gap(trials[0], trial) <= band for trial in trials)
        if near == len(trials):
            return f"{scores}. That is within noise, so no setting made a difference that these rows can show."
        return f"{scores}, and {len(trials) - near} of them did clearly worse than its best."

    def settings(self, arm: str) -> Settings:
        return settings_of([trial for trial in self.every_arm[arm] if trial.ended])

    def progress(self) -> Plot:
        unit, seconds = ("minutes", 60) if any(trial.ended_at > 300 for trial in self.scored) else ("seconds", 1)
        dots = self._dots(lambda trial: trial.ended_at / seconds, self.score)
        marks = sorted(mark for series in dots for mark in series.marks)
        records = list(accumulate((mark.y for mark in marks), max if self.metric.sign > 0 else min))
        steps = [
            Mark(mark.x, record)
            for n, mark in enumerate(marks)
            for record in dict.fromkeys(records[max(0, n - 1) : n + 1])
        ]
        best = Series("best so far", "ink", "line", steps)
        plot = Plot(f"{unit} of the budget", f"validation {self.metric.name}", [best, *dots], x_from_zero=True)
        return self._with_band(plot)

    def curves(self, of: str) -> Plot:
        """`of` is a field of a trial's points. With folds or seeds, only the first fit is drawn."""
        fits = self.task.fits
        learners = [trial for trial in self.trials if trial.curve and trial.curve[0].fraction * fits < 0.999]
        stopped = [trial for trial in learners if not trial.usable][:MOST_CURVES]
        finished = [trial for trial in learners if trial.usable][:MOST_CURVES]
        series = []
        for trial in stopped + finished[::-1]:
            points = [(100 * point.fraction * fits, getattr(point, of)) for point in trial.curve]
            marks = [Mark(x, y, self._note(trial, y)) for x, y in points if x < 100.1 and y is not None and y < LIMIT]
            name, style = (self.arm(trial), self.colour(trial)) if trial.usable else ("did not finish", "muted")
            series.append(Series(name, style, "trace", marks))
        label = "training loss" if of == "loss" else f"unadjusted {self.metric.name}"
        return Plot("% of the trial's schedule", label, series)

    def learning_rates(self) -> Plot | None:
        dots = self._dots(lambda trial: trial.config.get("learning_rate") or None, self.score)
        if len({mark.x for series in dots for mark in series.marks}) < 2:
            return None
        return self._with_band(Plot("learning rate", f"validation {self.metric.name}", dots, log_x=True))

    def class_weights(self) -> Plot | None:
        """Against the plain score, since the adjustment undoes most of what class weights do."""
        weights, labels = self._weights, self.metric.problem.labels
        if len(set(weights.values())) < 2:
            return None
        settings = {trial.number: trial.config["class_weights"] for trial in self.scored if trial.number in weights}
        if len(labels) == 2:
            label = f"weight of \u2068{clip(labels[1], 24)}\u2069 ÷ weight of \u2068{clip(labels[0], 24)}\u2069"
            places, log = {number: second / first for number, (first, second) in weights.items()}, True
        elif any(isinstance(it, dict) for it in settings.values()):
            label = "heaviest class weight ÷ lightest"
            places, log = {number: max(each) / min(each) for number, each in weights.items()}, True
        else:
            label, places, log = "class weights: 0 is equal, 1 is balanced", settings, False
        dots = self._dots(lambda trial: places.get(trial.number), lambda trial: trial.score)
        return self._with_band(Plot(label, f"unadjusted {self.metric.name}", dots, log))

    def triangles(self) -> list[Triangle]:
        """One per family and model, whose differences would otherwise hide those of the weights."""
        labels, triangles = self.metric.problem.labels, []
        for arm, trials in self.arms.items() if len(labels) == 3 else ():
            triples = [
                Triple(weights, trial.score or 0, f"{self._note(trial, trial.score)}; {self._spell(weights)}")
                for trial in trials
                if (weights := self._weights.get(trial.number))
            ]
            if len({tuple(triple.weights) for triple in triples}) > 1:
                triangles.append(Triangle(arm, labels, triples, self.metric.sign, self.noise or 0))
        return triangles[:MOST_TRIANGLES]

    def _with_band(self, plot: Plot) -> Plot:
        if not (plot and self.noise):
            return plot
        sign = self.metric.sign
        best = sign * max(sign * mark.y for series in plot.series for mark in series.marks)
        return replace(plot, band=(best - sign * self.noise, best))

    @cached_property
    def _weights(self) -> dict[int, tuple[float, ...]]:
        """Each class's weight, by trial number."""
        problem = self.metric.problem
        if not problem.classes:
            return {}
        targets = self.task.data.frames["train"][TARGET].to_numpy(int)
        return {
            trial.number: tuple(class_weights(trial.config["class_weights"], problem, targets).tolist())
            for trial in self.scored
            if "class_weights" in trial.config
        }

    def _dots(self, x: Callable[[Trial], float | None], y: Callable[[Trial], float | None]) -> list[Series]:
        series = []
        for arm, trials in self.arms.items():
            places = [(trial, x(trial), y(trial)) for trial in trials]
            marks = [
                Mark(a, b, self._note(trial, b), not trial.whole)
                for trial, a, b in places
                if a is not None and b is not None
            ]
            series.append(Series(arm, self._colours[arm], "dots", marks))
        return series

    def _note(self, trial: Trial, value: float | None) -> str:
        return f"trial {trial.number}: {score(value)}" + (f" ({trial.extent})" if trial.extent else "")

    def _spell(self, weights: tuple[float, ...]) -> str:
        return setting(dict(zip(self.metric.problem.labels, weights, strict=True)))


def _gap(better: Trial, worse: Trial) -> float:
    return (better.adjusted_score or 0) - (worse.adjusted_score or 0)
