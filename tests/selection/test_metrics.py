import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from selection.samples import NUMBER, classes, model, sure, task
from tunery.selection import metrics
from tunery.selection.metrics import get_metric
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN
from tunery_trainables.problems.choice import MultipleChoice
from tunery_trainables.problems.classification import Classification


def all_scores(problem, targets, predictions, positive=None):
    return metrics.all_scores(problem, targets, predictions, problem.default_decision(), positive)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_metrics_of_decisions_equal_scikit_learn_with_missing_and_unseen_classes(seed):
    rng = np.random.default_rng(seed)
    width = 3 + seed % 5
    targets, decisions = rng.integers(UNSEEN - 3, width, 12), rng.integers(0, width, 12)
    scores = all_scores(classes(width), targets, sure(decisions, width))
    assert scores["accuracy"] == pytest.approx(sk.accuracy_score(targets, decisions))
    assert scores["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(targets, decisions))
    assert scores["macro_f1"] == pytest.approx(sk.f1_score(targets, decisions, average="macro"))
    assert scores["weighted_f1"] == pytest.approx(sk.f1_score(targets, decisions, average="weighted"))
    assert scores["mcc"] == pytest.approx(sk.matthews_corrcoef(targets, decisions))


def test_metrics_of_probabilities_equal_scikit_learn_with_ties():
    rng, targets = task(0, 200, [0.5, 0.3, 0.2])
    predictions = rng.multinomial(8, model(rng, targets, [0.5, 0.3, 0.2]) * 0.9999).astype(np.float32) / 8
    scores = all_scores(classes(3), targets, predictions)
    assert scores["roc_auc"] == pytest.approx(sk.roc_auc_score(targets, predictions, multi_class="ovr"))
    assert scores["log_loss"] == pytest.approx(sk.log_loss(targets, predictions))


@pytest.mark.parametrize("positive", [0, 1])
def test_binary_metrics_equal_scikit_learn(positive):
    rng, targets = task(0, 200, [0.8, 0.2])
    predictions = model(rng, targets, [0.8, 0.2])
    scores = all_scores(classes(2), targets, predictions, str(positive))
    assert scores["f1"] == pytest.approx(sk.f1_score(targets, predictions.argmax(1), pos_label=positive))
    assert scores["roc_auc"] == pytest.approx(sk.roc_auc_score(targets, predictions[:, 1]))


def test_metrics_of_numbers_equal_scipy_with_ties():
    rng = np.random.default_rng(0)
    targets = rng.integers(0, 5, 100).astype(float)
    values = (targets + rng.integers(-2, 3, 100)).astype(np.float32)
    assert all_scores(NUMBER, targets, values[:, None]) == pytest.approx(
        {
            "spearman": stats.spearmanr(targets, values)[0],
            "pearson": stats.pearsonr(targets, values)[0],
            "rmse": sk.root_mean_squared_error(targets, values),
        }
    )


@pytest.mark.parametrize("name", Classification.metrics)
@pytest.mark.parametrize("decision", [0, 1])
def test_an_unseen_class_is_an_error_whatever_is_predicted(name, decision):
    metric = get_metric(name, classes(2))
    without = metric(np.array([0, 1]), sure([0, 1]))
    assert metric.sign * metric(np.array([0, 1, UNSEEN]), sure([0, 1, decision])) < metric.sign * without


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("targets", [[], [0], [1, 1], [UNSEEN, UNSEEN]])
@pytest.mark.parametrize("value", [0.5, np.nan])
def test_degenerate_rows_give_finite_scores(targets, value):
    for problem in (classes(2), NUMBER):
        predictions = np.full((len(targets), problem.width), value, dtype=np.float32)
        assert np.isfinite([*all_scores(problem, np.array(targets, int), predictions).values()]).all()


def test_defaults_and_spellings():
    problems = classes(2), MultipleChoice(("a", "b")), NUMBER
    assert [get_metric(None, problem).name for problem in problems] == ["macro_f1", "accuracy", "spearman"]
    assert get_metric("Macro-F1", classes(2)).name == "macro_f1"
    assert get_metric("log-loss", classes(2)).sign == -1


def test_an_obvious_positive_class_is_assumed():
    targets, predictions = np.array([0, 0, 1]), sure([0, 0, 0])
    assert get_metric("f1", Classification(("Yes", "no")))(targets, predictions) == 0.8
    assert "f1" not in all_scores(Classification(("cat", "dog")), targets, predictions)


@pytest.mark.parametrize(
    ("name", "problem", "positive", "message"),
    [
        ("acuracy", classes(2), None, "Did you mean 'accuracy'"),
        ("rmse", classes(2), None, "cannot score a class"),
        ("f1", classes(3), None, "needs two classes"),
        ("f1", Classification(("cat", "dog")), None, "--positive"),
        ("f1", Classification(("cat", "dog")), "dgo", "Did you mean 'dog'"),
        ("no_such_module:score", classes(2), None, "Cannot import"),
        ("sklearn.metrics:accuracy_score", classes(2), None, r"predictions of shape \(rows, 2\)"),
    ],
)
def test_a_wrong_metric_gets_one_line(name, problem, positive, message):
    with pytest.raises(InputError, match=message) as error:
        get_metric(name, problem, positive)
    assert "\n" not in str(error.value)


def test_a_users_function_may_be_a_loss():
    metric = get_metric("selection.samples:error_rate", classes(2))
    assert (metric.sign, metric(np.array([0, 1, 1, 1]), sure([0, 1, 1, 0]))) == (-1, 0.25)


def test_workers_import_only_numpy():
    code = "import sys, tunery.selection.ranking; sys.exit(bool({'scipy', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
