"""Which state of a fit is kept."""

import numpy as np
import pytest

from selection.samples import NUMBER, classes
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score, keeps_new_state
from tunery_trainables.decisions.calibration import softmax

MACRO_F1 = get_metric("macro_f1", classes(3))


def states(seed, rows, *flaws):
    """Targets, and a state for each (noise, confidence). States share the errors that lie in the rows."""
    rng = np.random.default_rng(seed)
    targets = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    shared = 2.2 * np.eye(3)[targets] + 0.8 * rng.normal(size=(rows, 3))
    drift = rng.normal(size=(rows, 3))
    seen = [confidence * (shared + noise * (drift + rng.normal(size=(rows, 3))) / 1.4) for noise, confidence in flaws]
    return targets, *(softmax(2 * it).astype(np.float32) for it in seen)


def test_on_few_rows_a_worse_early_state_is_kept_far_less_often_than_by_its_score():
    fits = [states(seed, 36, (0.85, 0.7), (0.6, 2.5)) for seed in range(200)]
    by_score = sum(adjusted_score(MACRO_F1, y, early) > adjusted_score(MACRO_F1, y, late) for y, early, late in fits)
    assert sum(not keeps_new_state(MACRO_F1, *fit) for fit in fits) <= by_score / 3


@pytest.mark.parametrize(("rows", "most"), [(36, 5), (1000, 0)])
def test_a_fit_that_overfits_keeps_its_early_state(rows, most):
    assert sum(keeps_new_state(MACRO_F1, *states(seed, rows, (0.6, 1), (1.2, 3))) for seed in range(100)) <= most


@pytest.mark.parametrize("name", ["accuracy", "mcc", "roc_auc", "log_loss", "selection.samples:error_rate"])
def test_the_better_state_is_kept_under_any_metric(name):
    metric, (targets, worse, better) = get_metric(name, classes(3)), states(0, 1000, (1, 0.7), (0.6, 2.5))
    assert keeps_new_state(metric, targets, worse, better)
    assert not keeps_new_state(metric, targets, better, worse)
    assert keeps_new_state(metric, targets, better, better)


def test_a_clear_metric_overrules_the_log_loss():
    targets = np.arange(1000) % 2
    timid = np.where(np.arange(1000) < 950, 0.51, 0.001)  # 95% right, and very wrong where it is wrong
    bold = np.where(np.arange(1000) < 800, 0.99, 0.49)
    timid, bold = (np.where(np.eye(2)[targets], it[:, None], 1 - it[:, None]).astype("f4") for it in (timid, bold))
    assert not keeps_new_state(get_metric("log_loss", classes(2)), targets, bold, timid)
    assert keeps_new_state(get_metric("accuracy", classes(2)), targets, bold, timid)


@pytest.mark.parametrize("name", NUMBER.metrics)
def test_the_better_state_of_a_regression_is_kept(name):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=40)
    better, worse = ((targets + noise * rng.normal(size=40))[:, None] for noise in (0.3, 1))
    assert keeps_new_state(get_metric(name, NUMBER), targets, worse, better)
    assert not keeps_new_state(get_metric(name, NUMBER), targets, better, worse)
