import shutil
from types import SimpleNamespace

import pytest

import tiny
from commands import tunery_json
from tunery.tracking.client import connect


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    file = tmp_path_factory.mktemp("database") / "mlflow.db"
    connect(f"sqlite:///{file}")
    return file


@pytest.fixture
def client(empty_database, tmp_path, monkeypatch):
    """Of the default database in a working directory of the test's own."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tunery-runs").mkdir()
    uri = f"sqlite:///{shutil.copy(empty_database, tmp_path / 'tunery-runs')}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)  # or a run would go on to the database that it was logged to
    return connect(uri)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A sweep in a folder with its database, to which no test adds. Those that write copy the whole folder."""
    home = tmp_path_factory.mktemp("project")
    tiny.tickets().to_csv(home / "tickets.csv", index=False)
    options = ["--family", "ngram", "--trials", 8, "--workers", 1, "--out", "run"]
    return SimpleNamespace(home=home, path=home / "run", summary=tunery_json("run", "tickets.csv", *options, cwd=home))


@pytest.fixture
def project_copy(project, tmp_path, monkeypatch):
    """As the working directory."""
    home = shutil.copytree(project.home, tmp_path / "project")
    monkeypatch.chdir(home)
    return home
