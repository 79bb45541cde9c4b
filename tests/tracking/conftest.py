import shutil

import pytest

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
    return connect(f"sqlite:///{shutil.copy(empty_database, tmp_path / 'tunery-runs')}")
