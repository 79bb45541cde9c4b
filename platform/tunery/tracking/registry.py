"""Models in MLflow's registry."""

import re

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from tunery.common.errors import InputError
from tunery.tracking.addresses import tracking_uri, without_credentials
from tunery.tracking.artifacts import MODEL_ID, download, find_ensemble, source_of, upload
from tunery.tracking.client import talking_to
from tunery_trainables.model import Model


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
        source = upload(self.client, model, run_id)
        self.entry = self.entry or self.client.create_registered_model(self.name)
        return self.client.create_model_version(self.name, source, run_id, tags | {MODEL_ID: model.manifest["id"]})

    def load(self, version: ModelVersion) -> Model:
        if MODEL_ID not in version.tags:
            raise InputError(f"Version {version.version} of {self.name} was not registered by tunery.")
        return download(self.client, str(version.source))


def load_registered(address: str, uri: str | None, task: str | None = None) -> Model:
    """A model by `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/RUN_ID`."""
    if address.startswith("runs:"):
        with talking_to(tracking_uri(uri)) as client:
            return download(client, source_of(find_ensemble(client, address, task)))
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
