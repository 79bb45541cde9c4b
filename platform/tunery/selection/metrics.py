"""Metrics by name. Every Ray worker imports this module, so it needs NumPy only."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tunery.selection import formulas
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import Problem
from tunery_trainables.plugins import import_object

LIMIT = 1e9  # stands for infinity, which JSON cannot hold

NAMES = {  # the first is the default
    "class": ("macro_f1", "accuracy", "balanced_accuracy", "weighted_f1", "f1", "mcc", "roc_auc", "log_loss"),
    "choice": ("accuracy", "log_loss"),
    "number": ("spearman", "pearson", "rmse"),
}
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
        return self.problem.kind == "class" and self.name not in _OF_ROWS

    def tally(self, targets: np.ndarray, predictions: np.ndarray, blocks: np.ndarray | int = 0) -> np.ndarray:
        return formulas.tally(targets, predictions.argmax(axis=1), self.problem.width, blocks)

    def on_subsets(
        self, targets: np.ndarray, predictions: np.ndarray, blocks: np.ndarray, subsets: np.ndarray
    ) -> np.ndarray:
        """One score for each row of `subsets`, a mask over the blocks."""
        if self.tallied:
            return self.formula(np.tensordot(subsets, self.tally(targets, predictions, blocks), 1))
        return np.array([self(targets[rows], predictions[rows]) for rows in subsets[:, blocks]])


def get_metric(name: str | None, problem: Problem, positive: str | None = None) -> Metric:
    if name and ":" in name:
        return _users_metric(name, problem)
    name = _known_name(name, problem)
    formula = getattr(formulas, name)
    if name == "f1":
        formula = partial(formula, positive=_positive_index(problem, positive))
    bounds = (-1.0 if name in _CORRELATIONS else 0.0, LIMIT if name in _LOSSES else 1.0)
    return Metric(name, problem, formula, name not in _OF_ROWS, -1 if name in _LOSSES else 1, bounds)


def all_scores(
    problem: Problem, targets: np.ndarray, predictions: np.ndarray, positive: str | None = None
) -> dict[str, float]:
    """Every built-in metric that fits. Binary F1 is among them when the positive class is known."""
    has_f1 = problem.width == 2 and (positive is not None or _obvious_positive(problem) is not None)
    names = [name for name in NAMES[problem.kind] if name != "f1" or has_f1]
    return {name: get_metric(name, problem, positive)(targets, predictions) for name in names}


def _known_name(name: str | None, problem: Problem) -> str:
    fitting = NAMES[problem.kind]
    spelled = (name or fitting[0]).strip().lower().replace("-", "_").replace(" ", "_")
    spelled = _ALIASES.get(spelled, spelled)
    if spelled in fitting:
        return spelled
    if any(spelled in names for names in NAMES.values()):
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


def _users_metric(path: str, problem: Problem) -> Metric:
    function = import_object(path)
    sign = 1 if getattr(function, "greater_is_better", True) else -1
    metric = Metric(path, problem, function, sign=sign)
    try:  # on made-up rows, so that a wrong signature fails before any training
        metric(*_made_up_rows(problem))
    except Exception as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"Metric {path!r} failed ({reason}). It must take targets of shape (rows,) and predictions "
            f"of shape (rows, {problem.width}), and return a number."
        ) from error
    return metric


def _made_up_rows(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(10 * problem.width)
    if problem.kind == "number":
        return rows + 1.0, (rows[:, None] + 2).astype(np.float32)
    targets = rows % problem.width
    return targets, ((np.eye(problem.width)[targets] + 1) / (problem.width + 1)).astype(np.float32)
