import math

import numpy as np
import pytest

import tiny
from tunery_trainables.assembly import assemble
from tunery_trainables.caching import FIXED_VECTORS, ArrayCache, forget_rows
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.examples import Example
from tunery_trainables.problems.classification import Classification

PROBLEM = Classification(tuple(tiny.TOPICS))
ROWS = [Example("", (text,), PROBLEM.labels.index(label)) for text, label in tiny.tickets(100).values]
TRAIN, VALIDATION = ROWS[:70], ROWS[70:]
TUNING = {"learning_rate": 3e-3, "epochs": 2}


def trained(family, config, backbone):
    model = assemble(family, config, PROBLEM, backbone)
    list(model.fit(TRAIN, VALIDATION, 0, math.inf))
    return model.predict(VALIDATION)


@pytest.mark.parametrize("architecture", ["bert", "electra"])
@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("finetune", TUNING | {"frozen": 0.5}),
        ("finetune", TUNING | {"frozen": 0.5, "pooling": "cls"}),
        ("finetune", TUNING | {"frozen": 1.0, "pooling": "cls"}),
        ("probe", {}),
        ("frozen", {"epochs": 1, "hidden": 8}),
    ],
    ids=str,
)
def test_kept_vectors_change_no_result(family, config, architecture, tiny_backbone, monkeypatch):
    monkeypatch.setenv("TUNERY_FLOAT32", "1")
    forget_rows()
    kept = trained(family, config, tiny_backbone(architecture))
    assert FIXED_VECTORS.arrays
    forget_rows()
    monkeypatch.setattr(FIXED_VECTORS, "room", 0)
    np.testing.assert_allclose(trained(family, config, tiny_backbone(architecture)), kept, atol=1e-4)
    assert not FIXED_VECTORS.arrays


def test_a_fine_tuning_after_the_probe_runs_no_frozen_layer_and_ends_as_it_would_alone(tiny_backbone, monkeypatch):
    forget_rows()
    alone = trained("finetune", TUNING | {"frozen": 0.5}, tiny_backbone())
    forget_rows()
    trained("probe", {}, tiny_backbone())
    monkeypatch.setattr(PackedEncoder, "_embed", None)
    np.testing.assert_array_equal(trained("finetune", TUNING | {"frozen": 0.5}, tiny_backbone()), alone)


def test_the_shelf_drops_what_was_used_longest_ago():
    shelf = ArrayCache(room=25)
    for key in "abac":
        shelf.get(key, lambda: np.zeros(10, np.uint8))
    assert list(shelf.arrays) == ["a", "c"]
    forget_rows()
    assert not shelf.arrays
