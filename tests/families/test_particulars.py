"""What single families promise beyond the contract."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import tiny
from tunery_trainables.assembly import assemble, requirements
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.features.ngrams import count_ngrams
from tunery_trainables.problems.classification import Classification

pytestmark = pytest.mark.usefixtures("one_thread")


def test_the_forests_arrays_predict_as_its_trees_do(fit, monkeypatch):
    trees, grow = [], DecisionTreeClassifier.fit
    monkeypatch.setattr(DecisionTreeClassifier, "fit", lambda *it: trees.append(grow(*it)) or trees[-1])
    problem = Classification(("absent", *tiny.TOPICS))
    rows = [Example("", (text,), problem.labels.index(label)) for text, label in tiny.tickets(300).values]
    model = assemble("forest", {"trees": 7, "leaf_rows": 2}, problem, None)
    predictions = fit(model, rows[:200], rows[200:])[-1].predictions
    features = count_ngrams(rows[200:], 1, False)[:, model.state()["columns"]]
    expected = np.mean([tree.predict_proba(features) for tree in trees], axis=0)
    np.testing.assert_allclose(predictions, np.pad(expected, ((0, 0), (1, 0))), atol=1e-5)


def test_the_baselines_give_shares_and_even_guesses(fit):
    problem, rows = Classification(("a", "b")), [Example("", (str(n),), int(n % 4 == 0)) for n in range(2000)]
    majority, guess = (fit(assemble(name, {}, problem, None), rows, rows)[-1] for name in ("majority", "random"))
    assert np.unique(majority.predictions, axis=0).tolist() == [[0.75, 0.25]]
    assert guess.predictions.argmax(axis=1).mean() == pytest.approx(0.5, abs=0.04)


def test_frozen_vectors_are_computed_once_and_never_trained(task, fit, tiny_backbone, monkeypatch):
    problem, train, validation = task("text")
    model = assemble("frozen", {"epochs": 1, "hidden": 8}, problem, tiny_backbone())
    first = fit(model, train, validation)[-1].predictions
    assert not any(name.startswith("embed") for name in model.state())
    monkeypatch.setattr(PackedEncoder, "forward", None)
    again = assemble("frozen", {"epochs": 1, "hidden": 8}, problem, tiny_backbone())
    np.testing.assert_array_equal(fit(again, train, validation)[-1].predictions, first)


def test_a_subclass_with_its_own_network_takes_every_inherited_setting(task, fit, tiny_backbone, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    problem, train, validation = task("pair")
    config = {"learning_rate": 1e-2, "epochs": 8, "frozen": 0.5, "head": "probe"}
    predictions = fit(assemble("own_siamese:Siamese", config, problem, tiny_backbone()), train, validation)[
        -1
    ].predictions
    assert np.mean(predictions.argmax(axis=1) == problem.targets(validation)) > 0.7


def test_without_an_encoder_a_table_predicts_from_the_spans_only(task, fit, vectors):
    problem, train, validation = task("spans")
    model = assemble("frozen", {"encoder": "none", "epochs": 1}, problem, vectors)
    fit(model, train, validation)
    texts = ["refund parcel today", "refund parcel thanks", "parcel refund today"]
    first, same, swapped = model.predict([Example("", (text,), spans=((0, 6), (7, 13))) for text in texts])
    np.testing.assert_allclose(first, same, atol=1e-6)
    assert np.abs(first - swapped).max() > 1e-3


def test_an_embedder_names_its_packages_and_must_return_vectors(task, fit, monkeypatch):
    def ragged(texts):
        return [np.ones((9, 4)) for _ in texts]

    ragged.requirements = ["tensorflow-hub"]
    monkeypatch.setattr(tiny, "ragged", ragged, raising=False)
    problem, train, validation = task("text")
    assert requirements("embedder", {"embedder": "tiny:ragged", "lemmatise": True}) == ["simplemma", "tensorflow-hub"]
    with pytest.raises(InputError, match="one vector or one per word"):
        fit(assemble("embedder", {"embedder": "tiny:ragged"}, problem, None), train, validation)
