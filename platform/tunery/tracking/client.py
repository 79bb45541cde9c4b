"""Talking to MLflow through a client of our own, which leaves the caller's MLflow session alone."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.db.utils import _initialize_tables
from requests import RequestException
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from tunery.common.environment import environment
from tunery.common.errors import RunFailed
from tunery.store.files import replacing
from tunery.tracking.addresses import (
    SQLITE,
    artifact_folder,
    database_file,
    is_server,
    split_login,
    without_credentials,
)

# By default a dead server blocks each call for minutes.
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def connect(uri: str) -> MlflowClient:
    for chatty in ("mlflow.store.db.utils", "mlflow.store.model_registry.abstract_store"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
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
    uri = client.tracking_uri
    try:
        return client.create_experiment(name, None if is_server(uri) else artifact_folder(uri).as_uri())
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
    uri, login = split_login(uri)  # MLflow prints addresses and quotes them in its errors
    patience = {name: value for name, value in PATIENCE.items() if name not in os.environ}
    try:
        with environment(QUIET | patience | login):
            yield connect(uri)
    except (MlflowException, SQLAlchemyError, RequestException) as error:
        raise RunFailed(without_credentials(f"MLflow at {uri} {_reason(error)}")) from None


def _reason(error: Exception) -> str:
    text = without_credentials(str(error).strip()) or type(error).__name__
    if re.search(r"UNAUTHENTICATED|error code 401|401 Client Error", text):
        return "refused the login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    if re.search(r"Max retries exceeded|timeout exception", text):
        return "does not answer. Check the address and the server, then try again."
    return f"failed: {text.splitlines()[0][:300]}"
