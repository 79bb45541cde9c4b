"""What the ledger says about one task's search."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from tunery.data.task import TARGET
from tunery.report.importance import Importance, importances
from tunery.report.plots import Mark, Plot, Series, Triangle, Triple
from tunery.report.wording import clip, score, setting
from tunery.selection.metrics import LIMIT
from tunery.store.ledger import Trial, best_first
from tunery.store.task_folder import TaskFolder
from tunery_trainables.training.weighting import class_weights

COLOURS = 6
MOST_CURVES = 12  # of finished trials, and as many of stopped ones
MOST_TRIANGLES = 4


class Search:
    def __init__(self, task: TaskFolder) -> None:
        self.task, self.metric = task, task.metric
        self.trials = [trial for trial in best_first(task.trials()) if trial.refit_of is None]
        self.scored = [
            trial
            for trial in self.trials
            if trial.usable and abs(trial.adjusted_score or 0) + abs(trial.score or 0) < LIMIT
        ]
        self.arms: dict[str, list[Trial]] = defaultdict(list)  # the scored trials of each family and model
        for trial in self.scored:
            self.arms[self.arm(trial)].append(trial)

    def arm(self, trial: Trial) -> str:
        return f"{trial.family} {Path(self.task.model_name(trial) or '').name}".strip()

    def colour(self, trial: Trial) -> str:
        return self._colours[self.arm(trial)]

    def adjusted(self, trial: Trial) -> float | None:
        return None if trial.adjusted_score is None else trial.adjusted_score * self.metric.sign

    def progress(self) -> Plot:
        unit, seconds = ("minutes", 60) if any(trial.ended_at > 300 for trial in self.scored) else ("seconds", 1)
        dots = self._dots(lambda trial: trial.ended_at / seconds, self.adjusted)
        marks = sorted(mark for series in dots for mark in series.marks)
        records = list(accumulate((mark.y for mark in marks), max if self.metric.sign > 0 else min))
        steps = [
            Mark(mark.x, record)
            for n, mark in enumerate(marks)
            for record in dict.fromkeys(records[max(0, n - 1) : n + 1])
        ]
        best = Series("best so far", "ink", "line", steps)
        return Plot(f"{unit} of the budget", f"adjusted {self.metric.name}", [best, *dots])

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
        label = "training loss" if of == "loss" else f"validation {self.metric.name}"
        return Plot("% of the trial's schedule", label, series)

    def importances(self) -> dict[str, list[Importance]]:
        """Among whole trials, as a shortened one's score is not that of its settings."""
        whole = {arm: [trial for trial in trials if trial.whole] for arm, trials in self.arms.items()}
        found = {
            arm: importances([trial.config for trial in trials], [trial.adjusted_score or 0 for trial in trials])
            for arm, trials in whole.items()
        }
        return {arm: ranked for arm, ranked in found.items() if ranked}

    def learning_rates(self) -> Plot:
        dots = self._dots(lambda trial: trial.config.get("learning_rate") or None, self.adjusted)
        return Plot("learning rate", f"adjusted {self.metric.name}", dots, log_x=True)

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
        return Plot(label, f"validation {self.metric.name}", dots, log)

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
                triangles.append(Triangle(arm, labels, triples, self.metric.sign))
        return triangles[:MOST_TRIANGLES]

    @cached_property
    def _colours(self) -> dict[str, str]:
        return {arm: f"c{n % COLOURS}" for n, arm in enumerate(dict.fromkeys(map(self.arm, self.trials)))}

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
            marks = [Mark(a, b, self._note(trial, b)) for trial, a, b in places if a is not None and b is not None]
            series.append(Series(arm, self._colours[arm], "dots", marks))
        return series

    def _note(self, trial: Trial, value: float | None) -> str:
        return f"trial {trial.number}: {score(value)}" + (f" ({trial.extent})" if trial.extent else "")

    def _spell(self, weights: tuple[float, ...]) -> str:
        return setting(dict(zip(self.metric.problem.labels, weights, strict=True)))
