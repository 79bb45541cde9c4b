"""The classes that the model does worst on and the pairs that it mixes up, with rows that show it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tunery.report.classes import Classes, ClassScore
from tunery.report.evaluation import Evaluation
from tunery.store.task_folder import TaskFolder
from tunery_trainables.examples import Example
from tunery_trainables.model import Model

FEWEST_CLASSES = 5  # with fewer, the confusion matrix says it all
ENOUGH_ROWS_A_CLASS = 30  # below this, one row moves a class's recall by over three points
MOST_POOLED_CELLS = 5_000_000
MOST_SHOWN, EXAMPLES = 8, 2


class Sample(NamedTuple):
    example: Example
    actual: str
    predicted: str


class WeakClass(NamedTuple):
    score: ClassScore
    samples: list[Sample]  # its own rows that were missed, or else rows that were taken for it


class MixedPair(NamedTuple):
    actual: str
    predicted: str
    rows: int
    support: int  # of the true class
    samples: list[Sample]


@dataclass(frozen=True, eq=False)
class Weaknesses:
    evaluation: Evaluation
    added: int  # rows that the trials were compared on, beside the test rows

    @classmethod
    def of(cls, task: TaskFolder, model: Model, judged: Evaluation) -> Self | None:
        """A small test split is joined by the selection rows, each as predicted by members that did not train on it."""
        width, rows = judged.problem.width, task.selection_rows
        if len(judged.problem.classes) < FEWEST_CLASSES:
            return None
        is_small = task.has_test_labels and len(judged.examples) < ENOUGH_ROWS_A_CLASS * width
        if not is_small or len(rows) * width > MOST_POOLED_CELLS:
            return cls(judged, 0)
        stored = [it for member in task.members() if (it := task.validation_predictions(member)) is not None]
        if len(stored) < len(task.members()):
            return cls(judged, 0)
        examples, after = judged.examples + rows, np.concatenate([judged.after, model.blend(stored)])
        targets = judged.problem.targets(examples)
        return cls(Evaluation(judged.problem, examples, targets, after, after, model.decision.decide(after)), len(rows))

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.evaluation)

    def worst(self) -> list[WeakClass]:
        targets, decided = self.evaluation.targets, self.evaluation.decided
        found = []
        for score in [it for it in self.classes.scores() if it.support and (it.f1 or 0) < 1][:MOST_SHOWN]:
            missed = (targets == score.target) & (decided != score.target)
            found.append(WeakClass(score, self._samples(missed if missed.any() else self._taken_for(score.target))))
        return found

    def mix_ups(self) -> list[MixedPair]:
        targets, decided, label = self.evaluation.targets, self.evaluation.decided, self.evaluation.label
        return [
            MixedPair(
                label(actual),
                label(predicted),
                rows,
                int(np.sum(targets == actual)),
                self._samples((targets == actual) & (decided == predicted)),
            )
            for actual, predicted, rows in self.classes.mix_ups()[:MOST_SHOWN]
        ]

    def _taken_for(self, target: int) -> np.ndarray:
        return (self.evaluation.decided == target) & (self.evaluation.targets != target)

    def _samples(self, chosen: np.ndarray) -> list[Sample]:
        """Those that the model was surest of, and no text twice."""
        it, rows = self.evaluation, np.flatnonzero(chosen)
        distinct: dict[tuple[str, ...], int] = {}
        for row in rows[np.argsort(-it.after[rows, it.decided[rows]], kind="stable")]:
            distinct.setdefault(it.examples[row].segments, row)
        surest = list(distinct.values())[:EXAMPLES]
        return [Sample(it.examples[row], it.label(it.targets[row]), it.label(it.decided[row])) for row in surest]
