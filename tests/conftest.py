import math
import os
import random
import shutil
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import tiny
from commands import tunery_json
from tunery.common.budget import Budget
from tunery.pipeline.preparation import add_models, open_run, read_tasks
from tunery.report.progress import Progress
from tunery.search.hardware import Hardware
from tunery.search.planning import space_of
from tunery.store.backbones import add_backbone
from tunery.sweep import load_sweep
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example
from tunery_trainables.problems.kinds import PROBLEMS

os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The Hugging Face folder of an architecture. As `masked-bert`, it has the head of a masked language model."""
    folder = tmp_path_factory.mktemp("models")

    @cache
    def model(name="bert"):
        return tiny.save_model(name.removeprefix("masked-"), folder / f"tiny-{name}", name.startswith("masked-"))

    return model


@pytest.fixture(scope="session")
def tiny_backbone(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbones")

    @cache
    def backbone(architecture="bert"):
        add_backbone(architecture, tiny_model(architecture), folder / architecture)
        return Backbone.load(folder / architecture)

    return backbone


@pytest.fixture(scope="session")
def finished(tiny_model, tmp_path_factory):
    """One real sweep, shared by many tests. Those that write use `run_copy`."""
    home = tmp_path_factory.mktemp("home")
    tiny.tickets().to_csv(home / "tickets.csv", index=False)
    arguments = ["run", "tickets.csv", "--model", tiny_model(), "--trials", 8, "--out", "run"]
    return SimpleNamespace(home=home, path=home / "run", arguments=arguments, summary=tunery_json(*arguments, cwd=home))


@pytest.fixture
def run_copy(finished, tmp_path, monkeypatch):
    """That sweep's run folder and data, in a working directory of the test's own."""
    shutil.copytree(finished.path, tmp_path / "run")
    shutil.copy(finished.home / "tickets.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Path("run").absolute()


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command line inside this process, which spares its imports. Returns its out and err."""
    from tunery.cli import main

    def call(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["tunery", *map(str, arguments)])
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == code, out + err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def one_thread(monkeypatch):
    """Tiny networks lose time to threads, and to compiling bfloat16 kernels."""
    import torch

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
        return PROBLEMS[kind](() if kind == "number" else ("a", "b", "c")), rows[:96], rows[96:]

    return make


@pytest.fixture
def planned(tiny_model, tmp_path):
    """A run folder as it is just before Ray starts."""
    numbers = count()

    def planned(frame=None, validation=None, **settings):
        sweep = load_sweep(None, {"models": [str(tiny_model())]} | settings)
        tasks = read_tasks(sweep, {"data": tiny.tickets() if frame is None else frame, "validation": validation})
        run = open_run(tmp_path / str(next(numbers)), sweep, *tasks)
        hardware = Hardware([{"CPU": 2, "memory": 16e9}])
        placement = add_models(run, sweep, hardware, Budget(600, time.time()), Progress(quiet=True))
        return SimpleNamespace(run=run, task=run.task(), sweep=sweep, space=space_of(run.task(), placement))

    return planned
