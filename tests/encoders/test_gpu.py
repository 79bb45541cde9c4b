"""The eager bfloat16 path on a card. Where tunery's other dependencies are missing, pass --noconftest."""

import gc
import math

import numpy as np
import pytest
import torch

import tiny
from tunery_trainables.assembly import assemble
from tunery_trainables.caching import forget_rows
from tunery_trainables.examples import Example
from tunery_trainables.problems.classification import Classification

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

PROBLEM = Classification(tuple(tiny.TOPICS))
ROWS = [Example("", (text,), PROBLEM.labels.index(label)) for text, label in tiny.tickets(500).values]
TRAIN, VALIDATION = ROWS[:400], ROWS[400:]
TUNING = {"learning_rate": 3e-3, "epochs": 4, "dropout": 0, "validate_every": 10}


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    backbone = tiny.stage_model("bert", tmp_path_factory.mktemp("gpu"))
    return lambda device, **config: assemble("finetune", TUNING | config, PROBLEM, backbone, device)


def trained(model, rows=TRAIN):
    return list(model.fit(rows, VALIDATION, 0, math.inf))


def allocated():
    forget_rows()
    gc.collect()
    return torch.cuda.memory_allocated()


@pytest.mark.parametrize("config", [{}, {"frozen": 0.5, "pooling": "cls"}, {"head": "probe"}], ids=str)
def test_its_loss_curve_and_its_answers_follow_the_cpus(make, config):
    card, cpu = (trained(make(device, **config)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose([it.loss for it in card], [it.loss for it in cpu], atol=0.05)
    assert np.mean(card[-1].predictions.argmax(1) == cpu[-1].predictions.argmax(1)) > 0.95


def test_a_model_trained_there_predicts_the_same_on_a_cpu(make):
    model, restored = make("cuda"), make("cpu")
    trained(model)
    restored.restore(model.state())
    np.testing.assert_allclose(restored.predict(VALIDATION), model.predict(VALIDATION), atol=1e-3)


def test_memory_after_fifty_stopped_trials_is_as_after_the_first(make):
    def stopped_trial():
        next(make("cuda", frozen=0.5).fit(TRAIN, VALIDATION, 0, math.inf))
        return allocated()

    first, *_, last = (stopped_trial() for _ in range(50))
    assert last <= first


def test_a_batch_that_does_not_fit_the_card_is_trained_in_pieces(make):
    rows, config = [row._replace(segments=(row.segments[0] * 8,)) for row in TRAIN * 10], {"batch_size": 4000}
    allocated()
    torch.cuda.reset_peak_memory_stats()
    whole = trained(make("cuda", **config), rows)
    share = 0.6 * torch.cuda.max_memory_allocated() / torch.cuda.mem_get_info()[1]
    allocated()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(share)
    try:
        pieces = trained(model := make("cuda", **config), rows)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model.training.pieces > 1
    assert pieces[-1].loss == pytest.approx(whole[-1].loss, abs=0.02)
