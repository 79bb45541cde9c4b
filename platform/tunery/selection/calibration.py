"""Undo one model's over-confidence and class bias, as far as the rows give evidence of them.

The fit is by likelihood, which is smooth and so far steadier on a few hundred rows than a fit to the metric.
Arrays here are (classes, rows): NumPy reduces many times faster across long rows than along short ones.
"""

from typing import NamedTuple

import numpy as np

from tunery.selection.metrics import Metric
from tunery_trainables.decisions.calibration import Calibration, to_logits
from tunery_trainables.examples import UNSEEN

SCALES = (0.02, 50.0)  # the range of 1 / temperature; a model is never turned upside down
RIDGE = 0.1  # keeps the offset of a class with no rows finite
TOLERANCE = 0.05  # in nats over all rows; chance alone moves the likelihood by 0.5 per parameter
MOST_COUPLED = 100  # among more classes, each offset hardly moves the others, and is solved for alone


class _Fit(NamedTuple):
    scale: float
    offsets: np.ndarray
    loss: float
    probabilities: np.ndarray

    def chi_squared(self) -> float:
        """How far the offsets are from zero: their quadratic form in the Hessian."""
        means = self.offsets.astype(self.probabilities.dtype) @ self.probabilities
        return float(self.offsets**2 @ (self.probabilities.sum(axis=1) + RIDGE) - means @ means)

    def solve(self, gradients: np.ndarray) -> np.ndarray:
        """Each line of `gradients`, divided by the offsets' Hessian."""
        shares = self.probabilities
        totals = shares.sum(axis=1) + RIDGE
        if len(shares) > MOST_COUPLED:
            return gradients / (totals - np.einsum("ij,ij->i", shares, shares))
        return np.linalg.solve(np.diag(totals) - shares @ shares.T, gradients.T).T


def calibrate(targets: np.ndarray, predictions: np.ndarray, with_offsets: bool) -> Calibration:
    """The calibration that makes the probabilities true. What chance could explain is left alone."""
    if not (seen := targets > UNSEEN).all():
        targets, predictions = targets[seen], predictions[seen]
    if len(targets) < 10:
        return Calibration()
    likelihood = _Likelihood(targets, predictions, with_offsets)
    fit = likelihood.maximise()
    _, curvature, coupling = likelihood.scale_derivatives(fit)
    offsets = fit.offsets * _trust(fit.chi_squared(), len(fit.offsets) - 1)
    scale = fit.scale + coupling @ (fit.offsets - offsets) / curvature  # the best one for the shrunk offsets
    scale = np.clip(1 + (scale - 1) * _trust(curvature * (scale - 1) ** 2, 1), *SCALES)
    return make_calibration(1 / scale, offsets)


def calibrate_for(metric: Metric, targets: np.ndarray, predictions: np.ndarray) -> Calibration:
    """Numbers are left as they are."""
    if not metric.problem.probabilistic:
        return Calibration()
    return calibrate(targets, predictions, with_offsets=can_weigh_classes(metric, len(targets)))


def can_weigh_classes(metric: Metric, rows: int) -> bool:
    """Options have no identity from row to row, and with less than a row per class, shares are noise."""
    return 0 < len(metric.problem.classes) <= rows


def make_calibration(temperature: float, offsets: np.ndarray) -> Calibration:
    return Calibration(float(temperature), tuple(offsets.tolist()) if offsets.any() else ())


def _trust(chi_squared: float, freedom: int) -> float:
    """James-Stein shrinkage: zero until the statistic is one deviation above what chance gives."""
    chance = freedom + np.sqrt(2 * freedom)
    return 1 - chance / chi_squared if chi_squared > chance else 0.0


class _Likelihood:
    """The log-loss of `softmax(scale * logits + offsets)`, which is convex in both."""

    def __init__(self, targets: np.ndarray, predictions: np.ndarray, with_offsets: bool) -> None:
        rows, width = predictions.shape
        self.with_offsets = with_offsets
        self.logits = to_logits(np.ascontiguousarray(predictions.T))
        self.logits -= self.logits.mean(axis=0)
        doubt = 1 / (rows + 2)  # Platt's soft targets: a perfect score must not lead to infinite confidence
        self.true_logits = (1 - doubt) * self.logits[targets, np.arange(rows)].sum(dtype=np.float64)
        self.true_rows = (1 - doubt) * np.bincount(targets, minlength=width) + doubt * rows / width

    def maximise(self) -> _Fit:
        # Newton's method overshoots from saturated probabilities, so those start cooler.
        fit = self._at(2 / max(2.0, float(self.logits.std())), np.zeros(len(self.logits)))
        for _ in range(30):
            scale_step, offset_step, gain = self._newton_step(fit)
            if gain < TOLERANCE:
                break
            for length in 0.5 ** np.arange(12):
                moved = self._at(fit.scale + length * scale_step, fit.offsets + length * offset_step)
                if moved.loss < fit.loss:
                    break
            else:
                break
            fit = moved
        return fit

    def scale_derivatives(self, fit: _Fit) -> tuple[float, float, np.ndarray]:
        """The slope and the curvature in the scale, and its coupling with each offset."""
        weighted = fit.probabilities * self.logits
        expected = weighted.sum(axis=0)
        curvature = float(np.vdot(weighted, self.logits) - expected @ expected)
        coupling = weighted.sum(axis=1) - fit.probabilities @ expected
        return expected.sum(dtype=np.float64) - self.true_logits, max(curvature, 1e-6), coupling

    def _newton_step(self, fit: _Fit) -> tuple[float, np.ndarray, float]:
        """Offsets are solved for first, so that they stay right when the scale stops at a bound."""
        slope, curvature, coupling = self.scale_derivatives(fit)
        slopes = fit.probabilities.sum(axis=1) - self.true_rows + RIDGE * fit.offsets
        alone, per_scale = fit.solve(np.array([slopes, coupling])) if self.with_offsets else np.zeros((2, len(slopes)))
        step = -(slope - coupling @ alone) / max(curvature - coupling @ per_scale, 1e-6)
        step = min(max(fit.scale + step, SCALES[0]), SCALES[1]) - fit.scale
        offset_step = -alone - step * per_scale
        return step, offset_step, -(slope * step + slopes @ offset_step) / 2

    def _at(self, scale: float, offsets: np.ndarray) -> _Fit:
        odds = float(scale) * self.logits
        odds += offsets[:, None].astype(odds.dtype)
        top = odds.max(axis=0)
        odds -= top
        total = np.exp(odds, out=odds).sum(axis=0)
        odds /= total
        loss = (top + np.log(total)).sum(dtype=np.float64) - scale * self.true_logits
        return _Fit(scale, offsets, loss + offsets @ (RIDGE / 2 * offsets - self.true_rows), odds)
