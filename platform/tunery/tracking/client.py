"""Talking to MLflow through a client of our own, which leaves the caller's MLflow session alone."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.db.utils import _initialize_tables
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from tunery.errors import RunFailed
from tunery.store.files import replacing
from tunery.tracking.addresses import SQLITE, database_file, without_credentials

# By default a dead server blocks each call for minutes.
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}


def connect(uri: str) -> MlflowClient:
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.ERROR)
    if (file := database_file(uri)) is None:
        return MlflowClient(uri, uri)
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):  # two processes must not both create the tables
        if not file.exists():
            _create(file)
        return MlflowClient(uri, uri)


def experiment_id(client: MlflowClient) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "tunery")
    if found := client.get_experiment_by_name(name):
        return found.experiment_id
    file = database_file(client.tracking_uri)
    try:
        return client.create_experiment(name, file.with_name("mlflow-artifacts").as_uri() if file else None)
    except MlflowException:  # another run has just made it
        if found := client.get_experiment_by_name(name):
            return found.experiment_id
        raise


def _create(file: Path) -> None:
    """Built aside and moved into place, since a half-built database could never be opened again."""
    with replacing(file) as draft:
        engine = create_engine(f"{SQLITE}{draft}", poolclass=NullPool)
        _initialize_tables(engine)


@contextmanager
def talking_to(uri: str) -> Iterator[MlflowClient]:
    """A client whose failures come quickly, as one line without credentials."""
    ours = {name: value for name, value in PATIENCE.items() if name not in os.environ}
    os.environ.update(ours)
    try:
        yield connect(uri)
    except (MlflowException, SQLAlchemyError) as error:
        reason = str(error).strip().splitlines()[0][:300]
        raise RunFailed(without_credentials(f"MLflow at {uri} failed: {reason}")) from None
    finally:
        for name in ours:
            del os.environ[name]
