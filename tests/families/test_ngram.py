"""The families that count n-grams: many classes, deadlines, long texts, and what a model gives away."""

import math
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load, save
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from sklearn.tree import BaseDecisionTree

import tiny
from tunery_trainables.assembly import assemble, check, default_starts
from tunery_trainables.config import Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.families.ngram import Ngram
from tunery_trainables.features import shortlist
from tunery_trainables.features.ngrams import count_ngrams
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression

HINGE = {"loss": "hinge", "c": 1.0}
WORDS = {"characters": False}


def classes(count):
    return Classification(tuple(map(str, range(count))))


def keyword_rows(count, rows, seed):
    """One made-up word gives each row's class away, among common words that say nothing."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (count + 300, 6))
    words = ["".join(word) for word in letters]
    fillers = np.random.default_rng(seed).choice(words[count:], (rows, 4))
    return [Example("", (f"{a} {b} {words[n % count]} {c} {d}",), n % count) for n, (a, b, c, d) in enumerate(fillers)]


def fitted(family, config, problem, train, validation, deadline=math.inf):
    model = assemble(family, config, problem, None)
    *_, last = model.fit(train, validation, 0, deadline)
    return model, last


def accuracy(progress, rows):
    return np.mean(progress.predictions.argmax(axis=1) == [row.target for row in rows])


def workload(problem, rows, tokens):
    return Workload(problem, None, rows, tokens, 0.0, 0, 1e11, 1e11)


@pytest.mark.parametrize("config", [{}, HINGE], ids=str)
def test_a_thousand_classes_are_told_apart_by_their_words(config):
    train, validation = keyword_rows(1000, 3000, 1), keyword_rows(1000, 1000, 2)
    model, last = fitted("ngram", config, classes(1000), train, validation)
    assert accuracy(last, validation) >= 0.998 and last.share == 1

    restored = assemble("ngram", config, classes(1000), None)
    restored.restore(load(save(model.state())))
    np.testing.assert_array_equal(restored.predict(validation), last.predictions)
    np.testing.assert_allclose(restored.predict([Example("", ("",))]).sum(), 1, rtol=1e-4)


def test_nine_thousand_classes_need_no_table_of_rows_by_classes():
    train, validation = keyword_rows(9000, 27_000, 1), keyword_rows(9000, 300, 2)
    tracemalloc.start()
    try:
        _, last = fitted("ngram", HINGE | WORDS, classes(9000), train, validation)
        assert tracemalloc.get_traced_memory()[1] < 400e6  # one such table takes 970 MB
    finally:
        tracemalloc.stop()
    assert accuracy(last, validation) > 0.97


def test_the_bound_on_weights_leaves_each_class_its_own_word(monkeypatch):
    monkeypatch.setattr(shortlist, "MOST_WEIGHTS", 1000)
    train, validation = keyword_rows(200, 1000, 1), keyword_rows(200, 200, 2)
    model, last = fitted("ngram", HINGE | WORDS, classes(200), train, validation)
    assert model.state()["weight"].size <= 1000 and accuracy(last, validation) > 0.98


def test_the_cost_of_training_stops_growing_with_the_classes():
    config = Ngram.Config(**Ngram.starts(workload(classes(9000), 40_000, 12.0))[0])
    costs = [Ngram.cost(config, workload(classes(count), 40_000, 12.0)) for count in (1000, 9000)]
    assert costs[0].train == costs[1].train < 15 / 40_000 and costs[0].predict < costs[1].predict


@pytest.mark.parametrize("count", [20, 300])
@pytest.mark.parametrize("config", [WORDS, HINGE | WORDS], ids=str)
def test_a_fit_that_its_deadline_stops_says_so_and_still_predicts(count, config):
    train, validation = keyword_rows(count, 5 * count, 1), keyword_rows(count, count, 2)
    _, last = fitted("ngram", config, classes(count), train, validation, deadline=-math.inf)
    assert 0 < last.share < 1 and accuracy(last, validation) >= 0.9


@pytest.mark.parametrize("config", [WORDS, HINGE | WORDS], ids=str)
def test_a_deadline_after_the_shortlists_stops_the_solver(config, monkeypatch):
    monkeypatch.setattr(shortlist, "time", SimpleNamespace(monotonic=lambda: -math.inf))
    train, validation = keyword_rows(300, 1500, 1), keyword_rows(300, 300, 2)
    _, last = fitted("ngram", config, classes(300), train, validation, deadline=-1.0)
    assert 0 < last.share < 1 and accuracy(last, validation) > 0.8


def test_many_classes_learn_a_teachers_doubt():
    shares, rows = 0.6 * np.eye(120) + 0.4 / 120, keyword_rows(120, 1200, 1)
    taught = [row._replace(shares=tuple(shares[row.target])) for row in rows]
    (_, doubtful), (_, sure) = (fitted("ngram", WORDS, classes(120), it, rows[:120]) for it in (taught, rows))
    assert accuracy(doubtful, rows[:120]) > 0.98
    assert doubtful.predictions.max(axis=1).mean() < sure.predictions.max(axis=1).mean()


@pytest.mark.parametrize("count", [2, 3])
def test_the_hinge_loss_answers_as_scikit_learns_svm(count):
    table = tiny.tickets(700, noise=0.2)
    texts, targets = table.iloc[:, 0].tolist(), np.unique(table.iloc[:, 1], return_inverse=True)[1] % count
    rows = [Example("", (text,), int(target)) for text, target in zip(texts, targets, strict=True)]
    _, last = fitted("ngram", HINGE | WORDS | {"words": 1}, classes(count), rows[:500], rows[500:])
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|[^\w\s]").fit(texts[:500])
    margins = (
        LinearSVC().fit(words.transform(texts[:500]), targets[:500]).decision_function(words.transform(texts[500:]))
    )
    expected = margins.argmax(axis=1) if count > 2 else margins > 0
    assert np.mean(last.predictions.argmax(axis=1) == expected) >= 0.98
    np.testing.assert_allclose(last.predictions.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("count", [4, 200])
@pytest.mark.parametrize("texts", [("yes", "no"), ("yes", ""), ("yes",), ("", "")], ids=str)
def test_the_hinge_loss_takes_absent_classes_and_empty_texts(texts, count):
    rows = [Example("", (text,), 2 * n + 1) for n, text in enumerate(texts)] * 5
    _, last = fitted("ngram", HINGE, classes(count), rows, rows)
    assert last.predictions.shape == (len(rows), count) and last.predictions[0].argmax() in (1, 3)


def test_class_weights_move_the_hinge_loss():
    rows = [Example("", ("alike",), n % 2) for n in range(40)]
    for label in (0, 1):
        _, last = fitted("ngram", HINGE | {"class_weights": {str(label): 3.0}}, classes(2), rows, rows)
        assert last.predictions[0, label] > 0.7


def test_the_hinge_loss_is_only_for_classes():
    with pytest.raises(InputError, match="needs a task with classes"):
        check("ngram", HINGE, Given(Regression(), keyword_rows(2, 4, 1)))
    assert all("loss" not in start for start in default_starts("ngram", workload(Regression(), 5000, 20.0)))


@pytest.mark.parametrize(
    ("rows", "tokens", "characters"), [(2000, 500.0, [False]), (5000, 15.0, [False, True]), (300, 10.0, [True])]
)
def test_character_ngrams_wait_until_they_are_worth_their_time(rows, tokens, characters):
    starts = default_starts("ngram", workload(classes(5), rows, tokens))
    assert [(start["loss"], start["characters"]) for start in starts] == [("hinge", it) for it in characters]


@pytest.mark.parametrize(("family", "config"), [("ngram", WORDS), ("forest", {"trees": 9})])
def test_texts_are_read_whole_except_by_a_model_of_format_1(family, config):
    rows = [Example("", ("padding " * 2600 + word,), n) for n, word in enumerate(["apple", "pear"])] * 6
    model, last = fitted(family, config, classes(2), rows, rows[:2])
    assert accuracy(last, rows[:2]) == 1
    model.restore(load(save(model.state())))
    np.testing.assert_array_equal(model.predict(rows[:2]), last.predictions)

    model.restore({name: array for name, array in model.state().items() if name != "whole_texts"})
    np.testing.assert_array_equal(*model.predict(rows[:2]))


@pytest.mark.parametrize(("rows", "words_kept"), [(300, 2), (1200, 0)])
def test_what_one_row_alone_says_cannot_be_looked_up(rows, words_kept):
    secret = Example("", ("Жанна Щукина",), 0)
    model, _ = fitted("ngram", HINGE, classes(2), [secret, *keyword_rows(2, rows, 1)], [secret])
    ngrams, words = (count_ngrams([secret], *options).indices for options in [(2, True), (1, False)])
    found = np.intersect1d(ngrams, model.state()["columns"])
    assert np.isin(found, words).sum() == words_kept
    assert len(found) - words_kept <= 1  # of some forty, one may share a bucket by chance


def test_a_forest_of_many_classes_keeps_no_number_for_each_class_in_each_node(monkeypatch):
    sizes, grow = [], BaseDecisionTree._fit

    def measured(tree, *arguments, **options):
        grow(tree, *arguments, **options)
        sizes.append(tree.tree_.value[0].size)
        return tree

    monkeypatch.setattr(BaseDecisionTree, "_fit", measured)
    train, validation = keyword_rows(300, 1800, 1), keyword_rows(300, 300, 2)
    _, last = fitted("forest", {"trees": 20}, classes(300), train, validation)
    assert len(sizes) == 20 and max(sizes) < 20
    assert accuracy(last, validation) > 0.85


@pytest.mark.parametrize("characters", [False, True])
def test_words_that_only_one_row_has_do_not_distort_new_rows(characters):
    numbers, words = np.random.default_rng(0).integers(10**6, size=(800, 2)), ["awful", "poor", "fair", "good", "great"]
    rows = [Example("", (f"order {a} item {b} was {words[n % 5]}",), n % 5) for n, (a, b) in enumerate(numbers)]
    _, last = fitted("ngram", {"characters": characters}, Regression(), rows[:600], rows[600:])
    assert np.abs(last.predictions[:, 0] - np.arange(200) % 5).mean() < 0.3
