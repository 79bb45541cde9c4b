import math
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import tiny
from tunery_trainables.classifier import Classifier
from tunery_trainables.examples import Example
from tunery_trainables.families.finetune import Finetune
from tunery_trainables.problems.classification import Classification
from tunery_trainables.training.optimizer import Group, Optimizer
from tunery_trainables.training.schedules import Schedule
from tunery_trainables.training.weighting import class_weights, sample_each

PROBLEM = Classification(tuple(tiny.TOPICS))
ROWS = [Example("", (text,), PROBLEM.labels.index(label)) for text, label in tiny.tickets(260).values]
TRAIN, VALIDATION = ROWS[:200], ROWS[200:]


@pytest.fixture
def fitted(tiny_backbone):
    def fitted(deadline=math.inf, **config):
        model = Finetune(PROBLEM, {"learning_rate": 3e-3, "epochs": 2} | config, tiny_backbone())
        return model, list(model.fit(TRAIN, VALIDATION, 0, deadline))

    return fitted


def test_it_learns_and_its_state_predicts(fitted, tiny_backbone):
    model, _ = fitted(epochs=6)
    restored = Finetune(PROBLEM, vars(model.config), tiny_backbone())
    restored.restore(model.state())
    assert np.mean(restored.predict(VALIDATION).argmax(1) == PROBLEM.targets(VALIDATION)) > 0.85


def test_a_prediction_does_not_depend_on_its_batch(fitted):
    model, _ = fitted()
    alone = np.concatenate([model.predict([row]) for row in VALIDATION])
    np.testing.assert_allclose(model.predict(VALIDATION), alone, atol=1e-6)


def test_unseen_words_keep_their_pretrained_vectors(fitted, tiny_model):
    from transformers import AutoModel

    model, _ = fitted(weight_decay=0.5, tune_words=True)
    pretrained = AutoModel.from_pretrained(tiny_model()).get_input_embeddings().weight
    changed = (model.network.encoder.tables["word"](torch.arange(len(pretrained))) != pretrained).any(dim=1)
    assert changed.nonzero().ravel().tolist() == np.unique(model.tokens(TRAIN).ids).tolist()
    assert not changed.all()


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
@pytest.mark.parametrize("frozen", [0, 0.5])
def test_by_default_a_state_does_not_show_which_words_were_trained_on(architecture, frozen, tiny_backbone):
    def shapes(rows):
        model = Finetune(PROBLEM, {"frozen": frozen, "epochs": 0.1}, tiny_backbone(architecture))
        list(model.fit(rows, VALIDATION, 0, math.inf))
        return {name: array.shape for name, array in model.state().items()}, len(model.network.encoder.word_table())

    (few, words), (many, _) = shapes(TRAIN[:3]), shapes(TRAIN)
    assert few == many
    assert not any(words in shape for shape in many.values())


@pytest.mark.parametrize("paused_steps", [[1], [4], [5], [4, 6], [9], [20]])
def test_a_pause_costs_only_its_own_time(paused_steps, fitted, monkeypatch):
    clock, step = SimpleNamespace(now=0.0, steps=0), Optimizer.step

    def timed(self, factor):
        clock.steps += 1
        clock.now += 8 if clock.steps in paused_steps else 0.1
        step(self, factor)

    monkeypatch.setattr("tunery_trainables.training.pace.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(Optimizer, "step", timed)
    _, checks = fitted(deadline=8 * len(paused_steps) + 8, epochs=3)  # 39 steps
    assert checks[-1].share == 1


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
    monkeypatch.setattr("tunery_trainables.training.pace.time", type("Clock", (), {"monotonic": count().__next__}))
    factors, step = [], Optimizer.step
    monkeypatch.setattr(Optimizer, "step", lambda self, factor: factors.append(factor) or step(self, factor))
    model, checks = fitted(deadline=60, epochs=100)  # a step takes one tick
    assert 40 < model.training.done <= 60
    assert checks[-1].fraction == 1
    assert checks[-1].share == model.training.done / 1300
    assert factors[-1] < 1 / 20


@pytest.mark.parametrize("size", [0.01, 100], ids=["unclipped", "clipped"])
def test_the_optimizer_is_torchs_adamw_after_clipping(size):
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.randn(shape)) for shape in ((9, 7), (7,), (3,))]
    theirs = [torch.nn.Parameter(parameter.detach().clone()) for parameter in ours]
    optimizer, reference = Optimizer([Group(ours, 0.2, 0.1)]), torch.optim.AdamW(theirs, 0.1, weight_decay=0.1)
    for step in range(1, 5):
        for pair in list(zip(ours, theirs, strict=True))[:2]:  # no gradient reaches the third
            pair[0].grad = torch.randn_like(pair[0]) * size * step
            pair[1].grad = pair[0].grad.clone()
        optimizer.step(rate_factor=0.5)
        torch.nn.utils.clip_grad_norm_(theirs, 1.0)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_a_very_long_row_is_run_apart_with_the_same_result(tiny_backbone, monkeypatch):
    monkeypatch.setenv("TUNERY_FLOAT32", "1")
    rows = [*TRAIN[:7], Example("", ("refund " * 60,), 0)]

    def trained(long_row):
        monkeypatch.setattr("tunery_trainables.training.loop.LONG_ROW", long_row)
        model = Finetune(PROBLEM, {"learning_rate": 3e-3, "dropout": 0}, tiny_backbone())
        predictions = list(model.fit(rows, VALIDATION, 0, math.inf))[-1].predictions
        return [len(piece) for piece in model.training._pieces(np.arange(8))], predictions

    (split, apart), (whole, together) = trained(30), trained(1000)
    assert (split, whole) == ([7, 1], [8])
    np.testing.assert_allclose(apart, together, atol=1e-4)


def test_a_head_started_from_the_probe_is_ahead_after_one_step(fitted):
    random, probe = (fitted(head=head, epochs=0.05, learning_rate=1e-5)[1][-1] for head in ("random", "probe"))
    accuracy = [np.mean(it.predictions.argmax(1) == PROBLEM.targets(VALIDATION)) for it in (random, probe)]
    assert accuracy[0] < 0.55 < 0.7 < accuracy[1]


def test_the_heads_probe_sees_every_class_in_its_true_share():
    classes = np.repeat([0, 1, 3], [10_000, 3, 100])
    sample, stands_for = sample_each(classes, 50, seed=0)
    assert np.bincount(classes[sample]).tolist() == [50, 3, 0, 50]
    assert np.bincount(classes[sample], stands_for).tolist() == [10_000, 3, 0, 100]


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
