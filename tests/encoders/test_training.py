import math
from itertools import count

import numpy as np
import pytest
import torch

import tiny
from tunery_trainables.examples import Example, Problem
from tunery_trainables.families.finetune import Classifier, Finetune
from tunery_trainables.schedules import Schedule
from tunery_trainables.weighting import class_weights

PROBLEM = Problem("class", tuple(tiny.TOPICS))
ROWS = [Example("", (text,), PROBLEM.labels.index(label)) for text, label in tiny.tickets(260).values]
TRAIN, VALIDATION = ROWS[:200], ROWS[200:]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.fixture
def fitted(tiny_backbone):
    def fitted(deadline=math.inf, device="cpu", **config):
        model = Finetune(PROBLEM, {"learning_rate": 3e-3, "epochs": 2} | config, tiny_backbone(), device)
        return model, list(model.fit(TRAIN, VALIDATION, 0, deadline))

    return fitted


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_and_its_state_predicts_on_a_cpu(fitted, tiny_backbone, device):
    model, _ = fitted(device=device, epochs=6)
    restored = Finetune(PROBLEM, vars(model.config), tiny_backbone())
    restored.restore(model.state())
    assert np.mean(restored.predict(VALIDATION).argmax(1) == PROBLEM.targets(VALIDATION)) > 0.85


def test_a_prediction_does_not_depend_on_its_batch(fitted):
    model, _ = fitted()
    alone = np.concatenate([model.predict([row]) for row in VALIDATION])
    np.testing.assert_allclose(model.predict(VALIDATION), alone, atol=1e-6)


def test_unseen_words_keep_their_pretrained_vectors(fitted, tiny_model):
    from transformers import AutoModel

    model, _ = fitted(weight_decay=0.5)
    pretrained = AutoModel.from_pretrained(tiny_model()).get_input_embeddings().weight
    changed = (model.network.encoder.tables["word"](torch.arange(len(pretrained))) != pretrained).any(dim=1)
    assert changed.nonzero().ravel().tolist() == np.unique(model.tokens(TRAIN).ids).tolist()
    assert not changed.all()


def test_out_of_memory_is_retried_in_pieces_with_the_same_result(fitted, monkeypatch):
    monkeypatch.setenv("TUNERY_FLOAT32", "1")
    config = {"dropout": 0, "class_weights": {"billing": 0.1}, "epochs": 1}
    _, whole = fitted(**config)
    forward = Classifier.forward

    def cramped(self, batch):
        if self.training and len(batch.lengths) > 5:
            raise torch.OutOfMemoryError
        return forward(self, batch)

    monkeypatch.setattr(Classifier, "forward", cramped)
    model, pieces = fitted(**config)
    assert model.training.pieces == 4
    np.testing.assert_allclose(pieces[-1].predictions, whole[-1].predictions, atol=1e-4)


def test_a_deadline_shortens_the_schedule_and_the_rate_still_decays(fitted, monkeypatch):
    monkeypatch.setattr("tunery_trainables.training.time", type("Clock", (), {"monotonic": count().__next__}))
    model, checks = fitted(deadline=60, epochs=100)  # a step takes one tick
    assert 40 < model.training.done <= 60
    assert checks[-1].fraction == 1
    assert checks[-1].share == model.training.done / 1300
    assert model.training.optimizer.param_groups[0]["lr"] < 3e-3 / 20


def test_validation_every_n_steps(fitted):
    assert [round(check.fraction * 26) for check in fitted(validate_every=10)[1]] == [10, 20, 26]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("linear", [1, 0.75, 0.5]),
        ("cosine", [1, 0.854, 0.5]),
        ("cosine_restarts", [1, 0.146, 0.5]),
        ("constant", [1] * 3),
    ],
)
def test_schedules(shape, expected):
    factors = [Schedule(shape, warmup=0.2).factor(step, 100) for step in (0, 20, 40, 60)]
    assert factors == pytest.approx([1 / 21, *expected], abs=1e-3)


def test_plateau_halves_the_rate_when_the_loss_stalls():
    schedule = Schedule("plateau", warmup=0)
    for loss in (1.0, 0.8, 0.9, 0.7):
        schedule.observe(loss)
    assert schedule.factor(5, 10) == 0.5


def test_class_weights_have_mean_one():
    targets = np.repeat([0, 1, 2], [8, 4, 2])
    assert class_weights(1.0, PROBLEM, targets) == pytest.approx(np.array([1, 2, 4]) * 3 / 7)
    assert class_weights({"login": 4.0}, PROBLEM, targets) == pytest.approx([0.5, 0.5, 2])


def test_class_weights_move_the_predictions(fitted):
    plain, weighted = (
        fitted(class_weights=weights)[1][-1].predictions[:, 2].mean() for weights in (0.0, {"login": 30.0})
    )
    assert weighted > plain + 0.1
