"""What every training objective must do."""

import math
from itertools import islice

import numpy as np
import pytest
import torch

from tunery_trainables.families.finetune import Finetune
from tunery_trainables.training.steps.prototypes import Prototypes
from tunery_trainables.training.steps.supervised import Supervised

pytestmark = pytest.mark.usefixtures("one_thread")
HEADS = {Supervised: "random", Prototypes: "prototypes"}


@pytest.fixture(params=HEADS, ids=lambda step: step.__name__)
def fitting(request, task, tiny_backbone):
    problem, train, validation = task("text")

    def start(checkpoint=None):
        config = {"head": HEADS[request.param], "learning_rate": 3e-3, "epochs": 8, "dropout": 0}
        model = Finetune(problem, config, tiny_backbone())
        model.resume_from = checkpoint
        checks = model.fit(train, validation, 0, math.inf)
        first = next(checks)
        assert type(model.training.objective) is request.param
        return model, [first], checks

    return start, problem.targets(validation)


def test_an_epoch_has_each_row_once_in_an_order_that_the_seed_decides(fitting):
    step = fitting[0]()[0].training.objective
    first, again, other = (np.concatenate(list(islice(step.batches(n), step.batches_per_epoch))) for n in (0, 0, 1))
    assert sorted(first) == list(range(len(step.rows)))
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_divisible_loss_is_the_sum_of_its_pieces(fitting):
    model = fitting[0]()[0]
    step, batch = model.training.objective, np.arange(16)
    pieces = step.loss(model.network, batch[:5]) + step.loss(model.network, batch[5:])
    assert torch.allclose(step.loss(model.network, batch), pieces) == step.divisible


def test_it_learns_and_goes_on_from_a_checkpoint_to_the_same_end(fitting):
    start, targets = fitting
    model, _, rest = start()
    checkpoint = model.checkpoint()
    *_, last = rest
    assert np.mean(last.predictions.argmax(axis=1) == targets) > 0.9
    _, first, rest = start(checkpoint)
    np.testing.assert_allclose([*first, *rest][-1].predictions, last.predictions, atol=1e-5)
