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
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from requests import RequestException
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from tunery.common.environment import environment
from tunery.common.errors import InputError, RunFailed
from tunery.store.files import replacing
from tunery.tracking.addresses import (
    SQLITE,
    artifact_folder,
    database_file,
    is_missing,
    is_server,
    registry_uri,
    split_login,
    without_credentials,
)
from tunery.tracking.embedded import relocate

# By default a dead server blocks each call for minutes.
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
KIND = {"mlflow.experimentKind": "custom_model_development"}  # its pages then open on runs, not on traces
QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def connect(uri: str, registry: str | None = None) -> MlflowClient:
    for chatty in ("mlflow.store.db.utils", "mlflow.store.model_registry.abstract_store"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    registry = registry or uri
    for missing in filter(is_missing, (uri, registry)):
        _create(missing)
    if file := database_file(uri):
        relocate(file)
    _artifact_repos_cache.clear()  # it goes by a run's id, which a moved or copied database keeps
    return MlflowClient(uri, registry)


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", "tunery")


def experiment_id(client: MlflowClient) -> str:
    name = experiment_name()
    if found := client.get_experiment_by_name(name):
        return found.experiment_id
    uri = client.tracking_uri
    try:
        return client.create_experiment(name, None if is_server(uri) else artifact_folder(uri).as_uri(), KIND)
    except MlflowException:  # another run has just made it
        if found := client.get_experiment_by_name(name):
            return found.experiment_id
        raise


def _create(uri: str) -> None:
    """Built aside and moved into place, since a half-built database could never be opened again."""
    file = Path(uri.removeprefix(SQLITE))
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):  # two processes must not both create it
        if not file.exists():
            with replacing(file) as draft:
                _initialize_tables(create_engine(f"{SQLITE}{draft}", poolclass=NullPool))
                draft.chmod(0o600)  # errors and reports quote rows, so they are as private as a run folder
                artifact_folder(uri).mkdir(0o700, exist_ok=True)


@contextmanager
def talking_to(uri: str, registry: str | None = None) -> Iterator[MlflowClient]:
    """A client whose failures come quickly, as one line without credentials. It creates a missing database."""
    login: dict[str, str] = {}
    if registry in (None, uri):  # of two servers, each keeps its own login, which the variables would give to both
        uri, login = split_login(uri)  # MLflow prints addresses and quotes them in its errors
        registry = None
    patience = {name: value for name, value in PATIENCE.items() if name not in os.environ}
    try:
        with environment(QUIET | patience | login):
            yield connect(uri, registry)
    except (MlflowException, SQLAlchemyError, RequestException) as error:
        place = f"{uri} or {registry}" if registry else uri
        raise RunFailed(without_credentials(f"MLflow at {place} {_reason(error)}")) from None


@contextmanager
def consulting(uri: str, wanted: str) -> Iterator[MlflowClient]:
    """As `talking_to`, for something that MLflow must have already. It creates no database."""
    registry = registry_uri(uri)
    if is_missing(registry):
        raise InputError(
            f"There is no {wanted}, as there is no database {database_file(registry)}. "
            "Go to the project's folder, or give --tracking-uri."
        )
    with talking_to(registry if is_missing(uri) else uri, registry) as client:
        yield client


def _reason(error: Exception) -> str:
    text = without_credentials(str(error).strip()) or type(error).__name__
    if re.search(r"UNAUTHENTICATED|error code 401|401 Client Error", text):
        return "refused the login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    if re.search(r"Max retries exceeded|timeout exception", text):
        return "does not answer. Check the address and the server, then try again."
    return f"failed: {text.splitlines()[0][:300]}"
