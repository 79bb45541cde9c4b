"""Models in MLflow's registry."""

import re
import tempfile
import weakref
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from tunery.errors import InputError
from tunery.store.files import remove
from tunery.tracking.addresses import database_file, tracking_uri, without_credentials
from tunery.tracking.client import talking_to
from tunery.tracking.pyfunc import MODEL_FOLDER, save_pyfunc
from tunery_trainables.model import Model

MODEL_ID = "tunery.model"


class Registered:
    """One registered name, which need not exist yet."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise InputError(f"{name!r} cannot name a model. Use letters, digits, spaces, dots and dashes.")
        self.client, self.name = client, name
        self.entry: RegisteredModel | None = None
        try:
            self.entry = client.get_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise

    def holder(self, alias: str) -> ModelVersion | None:
        if not re.fullmatch(r"[\w-]+", alias, re.ASCII) or re.fullmatch(r"latest|v\d+", alias, re.I):
            raise InputError(f"MLflow does not allow the alias {alias!r}. Use a word such as champion.")
        number = self.entry and self.entry.aliases.get(alias)
        return self.client.get_model_version(self.name, number) if number else None

    def versions(self) -> list[ModelVersion]:
        return list(self.client.search_model_versions(f"name = '{self.name}'")) if self.entry else []

    def add(self, model: Model, run_id: str, tags: dict[str, str]) -> ModelVersion:
        """The version that holds this model, registered now if there is none."""
        for version in self.versions():
            if version.tags.get(MODEL_ID) == model.manifest["id"]:
                return version
        with tempfile.TemporaryDirectory() as scratch:
            self.client.log_artifacts(run_id, str(save_pyfunc(model, Path(scratch))), "model")
        self.entry = self.entry or self.client.create_registered_model(self.name)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        return self.client.create_model_version(self.name, source, run_id, tags | {MODEL_ID: model.manifest["id"]})

    def load(self, version: ModelVersion) -> Model:
        if MODEL_ID not in version.tags:
            raise InputError(f"Version {version.version} of {self.name} was not registered by tunery.")
        uri = self.client.tracking_uri
        # An embedded database's artifacts are read where they lie.
        scratch = None if database_file(uri) else tempfile.mkdtemp(prefix="tunery-")
        model = Model(download_artifacts(f"{version.source}/{MODEL_FOLDER}", dst_path=scratch, tracking_uri=uri))
        if scratch:
            weakref.finalize(model, remove, Path(scratch))
        return model


def load_registered(address: str, uri: str | None) -> Model:
    found = re.fullmatch(r"models:/([^@/]+)(?:@(.+)|/(\d+))", address)
    if not found:
        raise InputError(f"Cannot read {address!r}. Write models:/NAME@ALIAS or models:/NAME/VERSION.")
    name, alias, number = found.groups()
    with talking_to(uri := tracking_uri(uri)) as client:
        registered = Registered(client, name)
        numbered = (version for version in registered.versions() if str(version.version) == number)
        if version := registered.holder(alias) if alias else next(numbered, None):
            return registered.load(version)
    place = without_credentials(uri)
    raise InputError(f"MLflow at {place} has no {address}. Promote a run first, or check --tracking-uri.")
