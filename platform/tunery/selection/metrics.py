"""Metrics by name. Every Ray worker imports this module, so it needs NumPy only."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tunery.selection import formulas
from tunery_trainables.decisions.base import Decision
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import UNSEEN
from tunery_trainables.plugins import import_object
from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.kinds import PROBLEMS

LIMIT = 1e9  # stands for infinity, which JSON cannot hold

_OF_ROWS = {"roc_auc", "log_loss", "spearman", "pearson", "rmse"}
_LOSSES = {"log_loss", "rmse"}
_CORRELATIONS = {"mcc", "spearman", "pearson"}
_ALIASES = {"acc": "accuracy", "auc": "roc_auc", "f1_macro": "macro_f1", "f1_weighted": "weighted_f1"}
_OBVIOUS_POSITIVES = {"1", "1.0", "true", "yes", "y", "positive", "pos"}


@dataclass(frozen=True)
class Metric:
    name: str
    problem: Problem
    formula: Callable
    tallied: bool = False  # the formula reads a tally of decisions, not targets and predictions
    sign: int = 1  # +1 if higher is better
    bounds: tuple[float, float] = (-LIMIT, LIMIT)

    def __call__(self, targets: np.ndarray, predictions: np.ndarray) -> float:
        """The natural value. What is undefined, as for diverged predictions, gets the worst one."""
        if not len(targets) or not np.isfinite(predictions).all():
            return self.worst
        if self.tallied:
            return float(self.formula(self.tally(targets, predictions))[0])
        score = float(self.formula(targets, predictions))
        return score if math.isfinite(score) else self.worst

    @property
    def worst(self) -> float:
        return self.bounds[self.sign < 0]

    @property
    def reads_decisions(self) -> bool:
        """Whether moving the boundaries between classes may help. A user's function might read them."""
        return bool(self.problem.classes) and self.name not in _OF_ROWS

    @property
    def forgives_offset(self) -> bool:
        """Whether a constant error in predicted numbers costs nothing, as with a correlation."""
        return not self.problem.probabilistic and self.name != "rmse"

    def inputs(self, predictions: np.ndarray, decision: Decision) -> np.ndarray:
        """What this metric reads of a model: the scores behind its answers, or its calibrated predictions."""
        return decision.scores(predictions) if self.reads_decisions else predictions

    def gain(self, targets: np.ndarray, scores: np.ndarray) -> float:
        return self.sign * self(targets, scores)

    def expected_gain(self, targets: np.ndarray, scores: np.ndarray, probabilities: np.ndarray) -> float:
        if not self.tallied:
            return self.gain(targets, scores)
        return self.sign * float(self.formula(formulas.expected_tally(probabilities, scores.argmax(axis=1))))

    def tally(self, targets: np.ndarray, predictions: np.ndarray, blocks: np.ndarray | int = 0) -> np.ndarray:
        return formulas.tally(targets, predictions.argmax(axis=1), self.problem.width, blocks)

    def on_subsets(
        self, targets: np.ndarray, predictions: np.ndarray, blocks: np.ndarray, subsets: np.ndarray
    ) -> np.ndarray:
        """One score for each row of `subsets`, a mask over the blocks."""
        if self.tallied:
            return self.formula(np.tensordot(subsets, self.tally(targets, predictions, blocks), 1))
        if self.name == "log_loss":  # a mean over rows, which spares copying the predictions
            sums = subsets @ np.bincount(blocks, formulas.log_losses(targets, predictions))
            return sums / np.maximum(subsets @ np.bincount(blocks), 1)
        return np.array([self(targets[rows], predictions[rows]) for rows in subsets[:, blocks]])


def get_metric(name: str | None, problem: Problem, positive: str | None = None) -> Metric:
    if name and ":" in name:
        return _users_metric(name, problem)
    name = _known_name(name, problem)
    formula = getattr(formulas, name)
    if name == "f1":
        formula = partial(formula, positive=_positive_index(problem, positive))
    bounds = (-1.0 if name in _CORRELATIONS else 0.0, LIMIT if name in _LOSSES else 1.0)
    return Metric(name, problem, formula, name not in _OF_ROWS, metric_sign(name), bounds)


def metric_sign(name: str) -> int:
    """+1 if higher is better. It takes a plan's metric, and needs no rows."""
    if ":" in name:
        return 1 if getattr(import_object(name), "greater_is_better", True) else -1
    return -1 if name in _LOSSES else 1


def all_scores(
    problem: Problem, targets: np.ndarray, predictions: np.ndarray, decision: Decision, positive: str | None = None
) -> dict[str, float]:
    """Every built-in metric that fits. Binary F1 is among them when the positive class is known."""
    has_f1 = problem.width == 2 and (positive is not None or _obvious_positive(problem) is not None)
    names = [name for name in problem.metrics if name != "f1" or has_f1]
    metrics = [get_metric(name, problem, positive) for name in names]
    return {metric.name: metric(targets, metric.inputs(predictions, decision)) for metric in metrics}


def _known_name(name: str | None, problem: Problem) -> str:
    fitting = problem.metrics
    spelled = (name or fitting[0]).strip().lower().replace("-", "_").replace(" ", "_")
    spelled = _ALIASES.get(spelled, spelled)
    if spelled in fitting:
        return spelled
    if any(spelled in other.metrics for other in PROBLEMS.values()):
        raise InputError(f"Metric {name!r} cannot score a {problem.kind}. Choose from: {', '.join(fitting)}.")
    raise unknown("metric", name, [*fitting, "module:function"])


def _positive_index(problem: Problem, positive: str | None) -> int:
    if problem.width != 2:
        raise InputError(f"Metric 'f1' needs two classes, not {problem.width}. Use macro_f1 or weighted_f1.")
    positive = _obvious_positive(problem) if positive is None else positive
    if positive is None:
        first, second = problem.labels
        raise InputError(f"Metric 'f1' needs a positive class. Name {first!r} or {second!r} with --positive.")
    if positive not in problem.labels:
        raise unknown("--positive class", positive, problem.labels)
    return problem.labels.index(positive)


def _obvious_positive(problem: Problem) -> str | None:
    obvious = [label for label in problem.labels if label.lower() in _OBVIOUS_POSITIVES]
    return obvious[0] if len(obvious) == 1 else None


def _with_one_unseen_class(function: Callable, targets: np.ndarray, predictions: np.ndarray) -> float:
    """A user's function is promised -1 for every label that training lacks."""
    return function(np.maximum(targets, UNSEEN), predictions)


def _users_metric(path: str, problem: Problem) -> Metric:
    function = import_object(path)
    formula = partial(_with_one_unseen_class, function) if problem.classes else function
    metric = Metric(path, problem, formula, sign=metric_sign(path))
    try:  # on made-up rows, so that a wrong signature fails before any training
        metric(*problem.made_up_rows())
    except Exception as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"Metric {path!r} failed ({reason}). It must take targets of shape (rows,) and predictions "
            f"of shape (rows, {problem.width}), and return a number."
        ) from error
    return metric
