"""The report's arithmetic, on hand-picked numbers."""

import numpy as np
import pytest

from tunery.report.classes import LARGEST_MATRIX, Classes
from tunery.report.evaluation import Evaluation, reliability
from tunery.report.importance import importances
from tunery.report.plots import Triangle, Triple
from tunery.report.scales import Scale
from tunery.report.settings import settings_of
from tunery.report.timeline import Timeline
from tunery.report.verdict import why_chosen
from tunery.report.wording import LONGEST_EXCERPT, excerpt, score
from tunery.selection.metrics import LIMIT
from tunery.store.ledger import Trial
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression


def evaluation(problem, targets, after, decided=None):
    examples = [Example(str(n), ("text",), target) for n, target in enumerate(targets)]
    decided = problem.default_decision().decide(np.array(after)) if decided is None else np.array(decided)
    return Evaluation(problem, examples, np.array(targets), np.array(after), np.array(after), decided)


@pytest.fixture
def three():
    a, b, sure_of_b = [0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.05, 0.9, 0.05]
    targets = [0, 0, 0, 1, 2, UNSEEN]
    return evaluation(Classification(("a", "b", "c")), targets, [a, a, b, b, sure_of_b, a])


def test_class_scores_count_an_unseen_class_as_an_error(three):
    assert [(it.label, it.precision, it.recall, it.f1, it.support) for it in Classes(three).scores()] == [
        ("c", None, 0, 0, 1),
        ("b", 1 / 3, 1, 1 / 2, 1),
        ("a", 2 / 3, 2 / 3, 2 / 3, 3),
        ("(unseen class)", None, 0, 0, 1),
    ]


def test_confusion_before_and_after_the_rule(three):
    classes = Classes(evaluation(three.problem, three.targets, [[0.6, 0.3, 0.1]] * 6, decided=three.decided))
    before, after = ([row.counts for row in classes.confusion(it).rows] for it in (classes.before, classes.after))
    assert before == [[3, 0, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0]]
    assert after == [[2, 1, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert classes.changed == 3


def test_a_huge_matrix_keeps_the_classes_with_errors():
    problem = Classification(tuple(map(str, range(300))))
    classes = Classes(evaluation(problem, [*range(300), 299, 299], np.eye(300)[[*range(300), 250, 250]]))
    confusion = classes.confusion(classes.after)
    assert len(confusion.columns) == LARGEST_MATRIX
    assert confusion.columns[-2:] == ["250", "299"]
    assert confusion.rows[-1].counts[-2:] == [2, 1]
    assert classes.mix_ups() == [(299, 250, 2)]


def test_mistakes_come_most_confident_first(three):
    assert [(it.example.id, it.actual, it.predicted, it.size) for it in three.mistakes()] == [
        ("4", 2, 1, 0.9),
        ("2", 0, 1, 0.7),
        ("5", UNSEEN, 0, 0.6),
    ]


def test_numbers_have_largest_errors_and_keep_their_labels_private():
    numbers = evaluation(Regression(), [1.0, 5.0, 3.0], [[2.0], [2.0], [3.0]])
    assert [(it.example.id, it.size) for it in numbers.mistakes()] == [("1", 3), ("0", 1)]
    assert [mark[:2] for mark in numbers.scatter(each_row=True).series[0].marks] == [(2, 1), (2, 5), (3, 3)]
    assert not numbers.scatter(each_row=False)


def test_calibration_error_weighs_groups_by_their_rows():
    predictions = np.array([[0.6, 0.4]] * 60 + [[0.9, 0.1]] * 20)
    marks, gap = reliability(np.array([0] * 36 + [1] * 24 + [0, 1] * 10), predictions)
    assert np.allclose([mark[:2] for mark in marks], [(0.6, 0.6), (0.9, 0.5)])
    assert gap == pytest.approx(0.4 / 4)


def test_importance_finds_a_parameter_whose_best_value_is_in_the_middle():
    rng = np.random.default_rng(0)
    configs = [{"noise": rng.random(), "rate": rng.random(), "fixed": 1} for _ in range(60)]
    rate, noise = importances(configs, [-abs(config["rate"] - 0.5) for config in configs])
    assert (rate.parameter, rate.clear, noise.clear) == ("rate", True, False)
    assert rate.share > 0.6 > 0.1 > noise.share


def test_importance_is_seldom_clear_by_chance_and_needs_enough_trials():
    rng = np.random.default_rng(0)
    configs = [{"rate": float(n)} for n in range(10)]
    assert np.mean([importances(configs, rng.random(10))[0].clear for _ in range(300)]) < 0.1
    assert importances(configs[:9], range(9)) == importances(configs, [0.5] * 10) == []


@pytest.mark.parametrize(
    ("values", "log", "labels"),
    [
        ([0.61, 0.68], False, "0.60 0.62 0.64 0.66 0.68"),
        ([0.0], False, "-1.0 -0.5 0.0 0.5 1.0"),
        ([-10, 2900], False, "-1,000 0 1,000 2,000 3,000"),
        ([3e-5, 2e-4], True, "2e-5 5e-5 1e-4 2e-4"),
        ([0.02, 40], True, "0.01 0.1 1 10 100"),
        ([1.0], True, "0.5 1 2"),
    ],
)
def test_ticks_are_round_and_enclose_the_values(values, log, labels):
    scale = Scale.over(values, log)
    assert " ".join(map(scale.label, scale.ticks)) == labels
    assert all(0 <= scale.place(value) <= 1 for value in values)


def test_a_triangle_puts_weights_near_their_corners_and_the_lowest_loss_on_top():
    low, high = Triple((1, 1, 1), 0.2, ""), Triple((1, 0, 0), 0.9, "")
    triangle = Triangle("", "abc", [low, high], sign=-1)
    assert triangle.place(high.weights) == tuple(triangle.corners[0])
    assert triangle.place(low.weights) == pytest.approx(triangle.corners.mean(axis=0), abs=0.1)
    assert triangle.worst_first == [high, low]
    assert triangle.shade(low) == triangle.shades > triangle.shade(high)


def test_an_excerpt_of_a_long_text_keeps_its_span():
    pieces = excerpt("a" * 5000 + "word" + "b" * 5000, [(0, 0), (5000, 5004)])
    assert [piece.text for piece in pieces if piece.marked] == ["word"]
    assert sum(len(piece.text) for piece in pieces) == LONGEST_EXCERPT + 2
    assert excerpt("") == []


def test_an_undefined_score_is_a_dash():
    assert [score(value) for value in (None, LIMIT, float("nan"), 0.5)] == ["–", "–", "–", "0.500"]


def test_trials_within_noise_share_the_best_shade():
    triples = [Triple((1, 1, n), score, "") for n, score in enumerate([0.5, 0.79, 0.795, 0.8], 1)]
    triangle = Triangle("", "abc", triples, sign=1, noise=0.02)
    assert [triangle.shade(it) == triangle.shades for it in triples] == [False, True, True, True]


def test_settings_tell_what_was_varied_without_enough_trials_for_importance():
    configs = [{"c": 2.0, "words": 1, "loss": "hinge"}, {"c": 0.5, "words": 1}]
    varied, fixed = settings_of([Trial("t", 0, "ngram", None, config, 0) for config in configs])
    assert varied == [("c", "0.5, 2", "2", None), ("loss", "default, hinge", "hinge", None)]
    assert fixed == {"words": 1}


def test_a_timeline_has_a_lane_for_each_worker_and_ends_a_trial_that_was_cut_off():
    times = [(4, 10, 1), (4, 12, 8), (10, 20, 10), (12, 0, 15)]
    trials = [
        Trial("t", n, "ngram", None, {}, 0, started_at=start, ended_at=end, seconds=seconds, node="n")
        for n, (start, end, seconds) in enumerate(times)
    ]
    timeline = Timeline(trials, 30, None)
    assert [[span.trial.number for span in lane] for lane in timeline.lanes] == [[0, 2], [1, 3]]
    assert (timeline.first, timeline.last, timeline.lanes[0][0].waited) == (4, 27, 5)
    assert timeline.hardware() == "On 1 node: 2 trials at a time, with 1 core each."


@pytest.mark.parametrize(
    ("chosen", "sign", "reason"),
    [
        ("greedy", 1, "Another leads it by 0.020"),
        ("greedy", -1, "Another leads it by 0.010"),
        ("vote", 1, "beat the first in line (greedy)"),
        ("best single", 1, "the same as the first in line (greedy) with fewer members"),
    ],
)
def test_the_chosen_method_has_a_reason(chosen, sign, reason):
    methods = {"greedy": 0.7, "mean": 0.69, "best single": 0.7, "vote": 0.72}
    assert reason in why_chosen({"method": chosen, "methods": methods}, sign)
