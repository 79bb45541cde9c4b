import numpy as np
import pytest
from scipy import stats

from selection.samples import NUMBER, classes, model, sure, task
from tunery.selection.estimates import Slice, baseline, compare, interval, slice_scores, too_few
from tunery.selection.metrics import get_metric
from tunery_trainables.examples import UNSEEN
from tunery_trainables.problems.classification import Classification

ACCURACY = get_metric("accuracy", classes(2))


def wrong_on(rows, errors):
    """Alternating targets, and predictions that miss the given rows."""
    targets = np.arange(rows) % 2
    return targets, sure(targets ^ np.isin(np.arange(rows), errors))


@pytest.mark.parametrize(("rows", "errors"), [(10, 0), (10, 10), (30, 3), (400, 100), (5000, 0), (5000, 500)])
def test_the_interval_on_accuracy_is_clopper_pearson(rows, errors):
    exact = stats.binomtest(rows - errors, rows).proportion_ci()
    bounds = interval(ACCURACY, *wrong_on(rows, range(errors)), np.arange(rows))
    assert bounds == pytest.approx(tuple(exact), abs=0.1 * (exact.high - exact.low))


@pytest.mark.parametrize("name", ["accuracy", "macro_f1", "log_loss"])
def test_copies_of_a_row_do_not_narrow_the_interval(name):
    metric, (targets, predictions) = get_metric(name, classes(2)), wrong_on(40, range(8))
    groups = np.repeat(np.arange(40), 10)
    once = interval(metric, targets, predictions, np.arange(40))
    assert interval(metric, targets[groups], predictions[groups], groups) == pytest.approx(once)


@pytest.mark.parametrize("name", [name for name in Classification.metrics if name != "log_loss"])
def test_a_perfect_score_on_few_rows_leaves_doubt(name):
    low, high = interval(get_metric(name, classes(2)), *wrong_on(20, []), np.arange(20))
    assert 0.4 < low < 0.9
    assert high == 1


@pytest.mark.parametrize("name", ["macro_f1", "balanced_accuracy", "roc_auc"])
def test_intervals_cover_the_truth_with_a_rare_class(name):
    metric, shares = get_metric(name, classes(2)), [0.85, 0.15]
    rng, targets = task(0, 100_000, shares)
    predictions = model(rng, targets, shares, 2)
    truth, samples = metric(targets, predictions), np.arange(60 * 40).reshape(60, 40)
    bounds = [interval(metric, targets[rows], predictions[rows], rows) for rows in samples]
    assert np.mean([low <= truth <= high for low, high in bounds]) >= 0.93


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("targets", [[0], [0, 0], [0, 1, 1], [UNSEEN, UNSEEN, 0], [UNSEEN, UNSEEN]])
def test_tiny_samples_give_finite_bounds_around_the_score(targets):
    targets, groups = np.array(targets), np.arange(len(targets))
    for problem in (classes(2), NUMBER):
        for name in problem.metrics:
            metric, predictions = get_metric(name, problem), sure(groups % 2)[:, : problem.width]
            low, high = interval(metric, targets, predictions, groups)
            assert -np.inf < low <= metric(targets, predictions) <= high < np.inf
            paired = compare(metric, targets, predictions, predictions, groups)
            assert -np.inf < paired.low <= 0 <= paired.high < np.inf


def test_a_paired_comparison_sees_a_gain_that_separate_intervals_hide():
    targets, first = wrong_on(400, range(100))
    second, groups = wrong_on(400, range(112))[1], np.arange(400)
    paired = compare(ACCURACY, targets, first, second, groups)
    assert (paired.first, paired.second, paired.difference) == pytest.approx((0.75, 0.72, 0.03))
    assert interval(ACCURACY, targets, first, groups)[0] < 0.72
    assert paired.verdict("new", "old").startswith("new is better than old (0.750 against 0.720; ")
    assert "old is worse than new" in compare(ACCURACY, targets, second, first, groups).verdict("old", "new")


def test_a_lower_loss_is_a_positive_difference():
    targets = np.linspace(0, 1, 100)
    paired = compare(get_metric("rmse", NUMBER), targets, targets[:, None] + 1, targets[:, None] + 3, np.arange(100))
    assert paired.difference == pytest.approx(2)
    assert 0 < paired.low < 2 < paired.high


@pytest.mark.parametrize("name", ["accuracy", "roc_auc"])
@pytest.mark.parametrize(("rows", "words"), [(6, "too few rows to tell"), (500, "within noise")])
def test_equal_predictions_do_not_prove_equal_models(name, rows, words):
    targets, predictions = wrong_on(rows, [0])
    paired = compare(get_metric(name, classes(2)), targets, predictions, predictions, np.arange(rows))
    assert paired.low < -1 / rows and paired.high > 1 / rows
    assert words in paired.verdict("a", "b")


def test_too_few_counts_groups():
    assert too_few(np.arange(1000) % 30)
    assert not too_few(np.arange(100))


def test_baselines():
    assert baseline(classes(3), np.array([2, 2, 2, 0, UNSEEN])).tolist() == [[0.25, 0, 0.75]] * 5
    assert baseline(NUMBER, np.array([1.0, 4.0])).tolist() == [[2.5], [2.5]]


def test_each_slice_has_its_own_baseline():
    targets, predictions = np.array([0, 1, 1, 1, 0, 0]), sure([1, 1, 1, 0, 1, 0])
    assert slice_scores(ACCURACY, targets, predictions, list("abbbba")) == [
        Slice("b", 4, 0.5, 0.75),
        Slice("a", 2, 0.5, 1.0),
    ]


def test_equal_models_are_close_however_many_classes_there_are():
    problem, targets = Classification(tuple(map(str, range(77)))), np.arange(231) % 77
    predictions = np.eye(77, dtype=np.float32)[np.where(np.arange(231) % 5, targets, 0)]
    found = compare(get_metric("macro_f1", problem), targets, predictions, predictions, np.arange(231))
    assert -0.05 < found.low < 0 < found.high < 0.05
