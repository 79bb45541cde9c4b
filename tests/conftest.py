import os
import shutil
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

import tiny
from commands import tunery_json
from tunery.store.backbones import add_backbone
from tunery_trainables.encoders.backbone import Backbone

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
