"""Finding the registry: from another directory, after a move, and when there is none."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tunery
from tracking.records import mirrored
from tunery.tracking import client as tracking_client
from tunery.tracking.client import connect

TEXT = "refund my invoice charge"
PLAIN_MLFLOW = f"""
import mlflow, pandas
model = mlflow.pyfunc.load_model("models:/tickets@champion")
print(model.predict(pandas.DataFrame({{"text": [{TEXT!r}]}})).prediction[0])
"""


def database(home):
    return f"sqlite:///{home}/tunery-runs/mlflow.db"


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.fixture
def elsewhere(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere"


@pytest.mark.parametrize("recorded", [True, False], ids=["new", "format 1"])
def test_commands_in_another_directory_use_the_runs_own_registry(project_copy, elsewhere, cli, monkeypatch, recorded):
    run = project_copy / "run"
    cli("promote", run, "--name", "tickets")
    if not recorded:
        (run / "mlflow.json").unlink()
    monkeypatch.chdir(elsewhere)
    cli("sync", run)
    cli("ensemble", run, "--method", "average", "--out", project_copy / "merged")
    promotion = json.loads(cli("promote", project_copy / "merged", "--name", "tickets", "--force", "--json").out)
    assert (promotion["previous"], promotion["registry"]) == (1, database(project_copy))
    assert mirrored(connect(database(project_copy)), project_copy / "merged", "ensemble")
    cli("compress", project_copy / "merged", "--out", project_copy / "small")
    assert mirrored(connect(database(project_copy)), project_copy / "small", "ensemble")
    assert database(project_copy) in cli("rollback", "tickets", "--tracking-uri", database(project_copy)).out
    assert not contents(elsewhere)


def test_a_run_that_has_moved_alone_finds_its_registry_and_never_starts_one(project_copy, elsewhere, cli, monkeypatch):
    cli("ensemble", "run")  # logs it to the copy's database
    run = tunery.Run(shutil.move(project_copy / "run", elsewhere))
    monkeypatch.chdir(elsewhere)
    assert run.promote("tickets").registry == database(project_copy)
    shutil.rmtree(project_copy)
    assert "Cannot find the registry" in cli("promote", "run", "--name", "tickets", code=2).err
    assert "Cannot find the registry" in cli("sync", "run", code=2).err
    assert not Path("tunery-runs").exists()
    cli("promote", "run", "--name", "tickets", "--tracking-uri", "sqlite:///tunery-runs/mlflow.db")
    assert [stat.S_IMODE(Path("tunery-runs", it).stat().st_mode) for it in ("mlflow.db", "mlflow-artifacts")] == [
        0o600,
        0o700,
    ]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_that_is_moved_or_copied_has_its_own_working_registry(
    project_copy, tmp_path, cli, monkeypatch, carry
):
    cli("promote", "run", "--name", "tickets")
    home = Path(carry(project_copy, tmp_path / "new place 100%"))
    left_behind = contents(project_copy)
    monkeypatch.chdir(home)
    assert tunery.load("models:/tickets@champion").predict(TEXT) == ["billing"]
    assert tunery.ensemble("run", method="average").promote("tickets", force=True).previous == 1
    assert tunery.rollback("tickets").registry == database(home)
    assert contents(project_copy) == left_behind
    shutil.rmtree(project_copy, ignore_errors=True)
    environment = os.environ | {"MLFLOW_TRACKING_URI": database(home)}
    assert subprocess.check_output([sys.executable, "-c", PLAIN_MLFLOW], cwd=tmp_path, env=environment) == b"billing\n"


def test_a_moved_database_that_cannot_be_rewritten_still_gives_its_models(project_copy, tmp_path, cli):
    cli("promote", "run", "--name", "tickets")
    home = shutil.move(project_copy, tmp_path / "mounted")
    with closing(sqlite3.connect(home / "tunery-runs/mlflow.db")) as file:  # a mode would not stop root
        file.execute("create trigger fixed before update on runs begin select raise(abort, 'read-only'); end")
    assert tunery.load("models:/tickets@champion", tracking_uri=database(home)).predict(TEXT) == ["billing"]


def test_a_database_that_has_moved_alone_keeps_its_artifacts(project_copy, elsewhere, cli):
    cli("promote", "run", "--name", "tickets")
    file = shutil.move("tunery-runs/mlflow.db", elsewhere)
    assert tunery.load("models:/tickets@champion", tracking_uri=f"sqlite:///{file}").predict(TEXT) == ["billing"]


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "models:/tickets@champion", "rows.csv"],
        ["evaluate", "runs:/abc", "rows.csv"],
        ["export", "models:/tickets/1", "--out", "exported"],
        ["rollback", "tickets"],
        ["rollback", "tickets", "--tracking-uri", "sqlite:///mistyped/mlflow.db"],
        ["promote", "runs:/abc", "--name", "tickets"],
        ["ui"],
    ],
    ids=" ".join,
)
def test_without_a_database_reading_creates_nothing(elsewhere, cli, monkeypatch, command):
    monkeypatch.chdir(elsewhere)
    assert "mlflow.db" in cli(*command, code=2).err
    assert not contents(elsewhere)


def test_reading_a_database_leaves_no_file_beside_it(project_copy, cli):
    cli("promote", "run", "--name", "tickets")
    Path("tunery-runs/mlflow.db.lock").unlink()
    before = contents(project_copy)
    cli("predict", "models:/tickets@champion", "tickets.csv")
    cli("rollback", "tickets", code=2)
    assert contents(project_copy) == before


def test_the_registry_may_be_apart_from_the_runs(project_copy, empty_database, elsewhere, tmp_path, monkeypatch):
    registry = f"sqlite:///{shutil.copy(empty_database, tmp_path)}"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    assert tunery.Run("run").promote("tickets").registry == registry
    assert [len(connect(uri).search_model_versions()) for uri in (registry, database(project_copy))] == [1, 0]
    monkeypatch.chdir(elsewhere)
    assert tunery.load("models:/tickets@champion").predict(TEXT) == ["billing"]
    assert not contents(elsewhere)


def test_databricks_is_refused_before_it_is_called(project_copy, cli, monkeypatch):
    monkeypatch.setattr(tracking_client, "connect", lambda *_: pytest.fail("called"))
    assert "Databricks" in cli("promote", "run", "--name", "tickets", "--tracking-uri", "databricks", code=2).err
