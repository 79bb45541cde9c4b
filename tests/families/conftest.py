import math
import random

import pytest
import torch

import tiny
from tunery.store.backbones import add_backbone
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example, Problem


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Tiny networks lose time to threads, and to compiling bfloat16 kernels."""
    monkeypatch.setenv("TUNERY_FLOAT32", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    add_backbone("glove", tiny.save_vectors(folder / "glove.txt"), folder / "staged")
    return Backbone.load(folder / "staged")


@pytest.fixture
def fit():
    """Train a model to its end, and give its reports."""
    return lambda model, train, validation, seed=0: list(model.fit(train, validation, seed, math.inf))


@pytest.fixture(scope="session")
def task():
    """Make a problem of some shape, with training and validation rows. One word gives each row's answer away."""

    def make(shape):
        rng, cues = random.Random(0), ["refund", "parcel", "password"]

        def text(cue):
            return " ".join([*rng.choices(["my", "the"], k=rng.randint(0, 2)), cue, "today"])

        def row(number):
            target = number % 3
            own, other = text(cues[target]), text("order")
            start = own.index(cues[target])
            options = tuple(text("refund" if n == target else "parcel") for n in range(3))
            fields = {
                "text": {},
                "pair": {"segments": (other, own)},
                "choice": {"segments": (other,), "options": options},
                "options": {"segments": (), "options": options},
                "number": {"target": 100.0 + 10 * target},
                "spans": {"spans": ((start, start + len(cues[target])), (own.rindex(" ") + 1, len(own)))},
            }[shape]
            return Example(str(number), (own,), target, number)._replace(**fields)

        kind = {"choice": "choice", "options": "choice", "number": "number"}.get(shape, "class")
        rows = list(map(row, range(126)))
        return Problem(kind, () if kind == "number" else ("a", "b", "c")), rows[:96], rows[96:]

    return make
