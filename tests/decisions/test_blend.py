import json

import numpy as np
import pytest

from selection.samples import model, task
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.calibration import Calibration

A, B, C = np.array([[[0.9, 0.1]], [[0.4, 0.6]], [[0.45, 0.55]]], dtype=np.float32)


def test_means():
    assert Blend("mean", (3, 1))([A, B])[0] == pytest.approx([0.775, 0.225])
    assert Blend("logits", (1, 1))([A, B])[0, 0] == pytest.approx(6**0.5 / (1 + 6**0.5))  # odds 9 and 2/3
    assert Blend("mean", (1, 1))([np.array([[-3.0]]), np.array([[7.0]])]).tolist() == [[2.0]]
    assert np.array_equal(Blend()([A]), A)


def test_a_vote_counts_heads_not_confidence():
    assert Blend("vote", (1, 1, 1))([A, B, C]).argmax() == 1
    assert Blend("vote", (3, 1, 1))([A, B, C]).argmax() == 0


def test_a_tied_vote_goes_to_the_higher_mean_probability_then_to_the_earlier_class():
    assert Blend("vote", (1, 1))([A, B]).argmax() == 0
    assert Blend("vote", (1, 1))([A[:, ::-1], B[:, ::-1]]).argmax() == 1
    assert Blend("vote", (1, 1))([A[:, ::-1], A]).argmax() == 0


def test_corrections_come_before_the_mean_and_the_rule_after():
    blend = Blend("mean", (1, 1), (Calibration(temperature=2), Calibration()), Calibration(offsets=(0, np.log(2))))
    assert blend.corrections[0](A)[0] == pytest.approx([0.75, 0.25])
    assert blend([A, B])[0, 0] == pytest.approx(0.575 / (0.575 + 2 * 0.425))
    assert blend.uncalibrated()([A, B])[0] == pytest.approx([0.65, 0.35])


@pytest.mark.parametrize("how", ["mean", "logits", "vote"])
def test_a_blend_survives_json_and_a_row_does_not_depend_on_its_batch(how):
    rng, targets = task(0, 50, [1 / 11] * 11)
    members = [model(rng, targets, [1 / 11] * 11, confidence=30) for _ in range(3)]  # with exact zeros
    rule = Calibration(1.7, tuple(rng.normal(size=11).tolist()))
    blend = Blend(how, (3.0, 2.0, 1.0), (rule, Calibration(), rule), rule)
    assert Blend.from_dict(json.loads(json.dumps(blend.to_dict()))) == blend
    together = blend(members)
    assert together.dtype == np.float32
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(together, np.vstack([blend([each[[row]] for each in members]) for row in range(50)]))
    assert blend([each[:0] for each in members]).shape == (0, 11)
