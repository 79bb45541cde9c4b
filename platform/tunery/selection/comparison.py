"""The whole procedure on one set of rows: shortlist, compare the methods, calibrate and decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tunery.selection.methods import BAGS, SINGLE, Ensemble, Evidence, Method
from tunery.selection.metrics import Metric
from tunery.selection.resampling import Folds, clearly_better
from tunery.selection.rules import corrections_help, fit_calibration, fit_decision, with_decision_folded_in
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.calibration import Calibration


@dataclass(frozen=True)
class ShortlistEntry:
    """A shortlisted candidate."""

    index: int
    adjusted_score: float
    calibration: Calibration
    decision: Decision
    cost: int


class MethodComparison:
    """Methods compete on the given rows, by repeated cross-validation inside them."""

    def __init__(
        self,
        metric: Metric,
        targets: np.ndarray,
        folds: Folds,
        shortlist: Sequence[ShortlistEntry],
        predictions: Sequence[np.ndarray],
        max_members: int,
        rng: np.random.Generator,
    ) -> None:
        self.metric, self.targets, self.folds, self.shortlist = metric, targets, folds, shortlist
        self.predictions = predictions
        calibrated = [entry.calibration(raw) for entry, raw in zip(shortlist, predictions, strict=True)]
        # Methods are compared on what the metric reads of each member, so that no fold needs a fit of its own.
        self.corrected = [metric.inputs(it, entry.decision) for entry, it in zip(shortlist, calibrated, strict=True)]
        overlaps = _error_overlaps(metric, targets, calibrated, folds.blocks)
        bags = rng.exponential(size=(BAGS, len(overlaps)))
        costs = np.array([entry.cost for entry in shortlist])

        def evidence(adjusted_scores: np.ndarray, blocks: np.ndarray | bool) -> Evidence:
            return Evidence(adjusted_scores, np.tensordot(bags * blocks, overlaps, 1), costs, max_members)

        scores = [metric.on_subsets(targets, each, folds.blocks, folds.training) for each in self.corrected]
        self.per_fold = list(map(evidence, metric.sign * np.array(scores).T, folds.training))
        self.overall = evidence(np.array([entry.adjusted_score for entry in shortlist]), True)

    def winner(self, methods: Sequence[Method]) -> tuple[Method, dict[str, float]]:
        """The first method unless another is clearly better, and each one's cross-validated score."""
        distinct = {method(self.overall).name: method for method in methods}  # some may come to the same
        held_out = {name: self._cross_predict(method) for name, method in distinct.items()}
        results = {name: self.folds.jackknife(self.metric, self.targets, each) for name, each in held_out.items()}
        default = next(iter(results))
        clear = [name for name in results if clearly_better(results[name], results[default])]
        winner = max(clear, key=lambda name: results[name].mean(), default=default)
        if SINGLE in results and np.array_equal(results[SINGLE], results[winner]):
            winner = SINGLE  # more members would cost time and gain nothing
        return distinct[winner], {name: self._mean_score(repeats) for name, repeats in held_out.items()}

    def build(self, method: Method) -> tuple[Ensemble, Decision]:
        """The method's ensemble of the candidates' own predictions, calibrated, and its decision."""
        metric, targets, folds = self.metric, self.targets, self.folds
        name, members, blend = method(self.overall)
        entries, raw = [self.shortlist[n] for n in members], [self.predictions[n] for n in members]
        if blend.how == "vote":
            blend = replace(
                blend, corrections=tuple(with_decision_folded_in(it.calibration, it.decision) for it in entries)
            )
        elif len(members) > 1:  # a lone member needs only the blend's calibration
            corrected = replace(blend, corrections=tuple(entry.calibration for entry in entries))
            blend = corrected if corrections_help(metric, targets, corrected, raw, folds) else blend
        blended = blend(raw)
        calibration = fit_calibration(metric, targets, blended, folds)
        if blend.how == "vote":  # the decision undoes the offsets, which would overturn the vote
            decision: Decision = Argmax.of(-np.array(calibration.offsets))
        else:
            decision = fit_decision(metric, targets, calibration(blended), folds)
        return Ensemble(name, [entry.index for entry in entries], replace(blend, calibration=calibration)), decision

    def _cross_predict(self, method: Method) -> np.ndarray:
        """(repeats, rows, width): each row from an ensemble that was built without its fold."""
        result = np.empty((len(self.per_fold) // self.folds.per_repeat, *self.corrected[0].shape), np.float32)
        for fold, (evidence, training) in enumerate(zip(self.per_fold, self.folds.training, strict=True)):
            _, members, blend = method(evidence)
            rows = np.flatnonzero(~training[self.folds.blocks])
            held_out = [self.corrected[member].take(rows, axis=0) for member in members]
            result[fold // self.folds.per_repeat, rows] = blend(held_out)
        return result

    def _mean_score(self, repeats: np.ndarray) -> float:
        return float(np.mean([self.metric(self.targets, predictions) for predictions in repeats]))


def _error_overlaps(
    metric: Metric, targets: np.ndarray, calibrated: Sequence[np.ndarray], blocks: np.ndarray
) -> np.ndarray:
    """(blocks, candidates, candidates). The squared error of any weighted mean follows from these."""
    errors = np.array(calibrated) - metric.problem.ideal(targets)
    if metric.forgives_offset:
        errors -= errors.mean(axis=1, keepdims=True)
    parts = (errors[:, blocks == block].reshape(len(errors), -1) for block in range(blocks.max() + 1))
    return np.array([part @ part.T for part in parts], dtype=np.float64)
