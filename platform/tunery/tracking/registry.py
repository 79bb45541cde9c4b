"""Models in MLflow's registry."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, distribution
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from tunery.common.errors import InputError
from tunery.store.verification import require_whole, require_working
from tunery.tracking.addresses import registry_uri, tracking_uri, without_credentials
from tunery.tracking.artifacts import MODEL_ID, download, fetch, find_ensemble, source_of
from tunery.tracking.client import consulting
from tunery.tracking.locking import Claim
from tunery.tracking.pyfunc import MODEL_FOLDER
from tunery_trainables.assembly import requirements
from tunery_trainables.model import Model

HISTORY = "tunery.history."  # and the alias
LONGEST_HISTORY = 200


class Registered:
    """One registered name, which need not exist yet, as it stood when this was made."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise InputError(f"{name!r} cannot name a model. Use letters, digits, spaces, dots and dashes.")
        self.client, self.name = client, name
        self.entry: RegisteredModel | None = None
        with _ignoring("RESOURCE_DOES_NOT_EXIST"):
            self.entry = client.get_registered_model(name)

    @property
    def place(self) -> str:
        """The registry's address, without credentials."""
        return str(without_credentials(registry_uri(self.client.tracking_uri)))

    def holder(self, alias: str) -> ModelVersion | None:
        if not re.fullmatch(r"[\w-]+", alias, re.ASCII) or re.fullmatch(r"latest|v\d+", alias, re.I):
            raise InputError(f"MLflow does not allow the alias {alias!r}. Use a word such as champion.")
        number = self.entry and self.entry.aliases.get(alias)
        return self.client.get_model_version(self.name, number) if number else None

    def versions(self) -> list[ModelVersion]:
        return list(self.client.search_model_versions(f"name = '{self.name}'")) if self.entry else []

    def version_of(self, model: Model) -> ModelVersion | None:
        return next((it for it in self.versions() if it.tags.get(MODEL_ID) == model.manifest["id"]), None)

    def create(self) -> None:
        if self.entry is None:
            with _ignoring("RESOURCE_ALREADY_EXISTS"):  # another promotion has just made it
                self.client.create_registered_model(self.name)

    def add(self, model: Model, source: str, run_id: str, tags: dict[str, str], description: str) -> ModelVersion:
        """The version that holds this model, registered now if there is none."""
        tags = tags | {MODEL_ID: model.manifest["id"]}
        return self.version_of(model) or self.client.create_model_version(
            self.name, source, run_id, tags, description=description
        )

    def load(self, version: ModelVersion) -> Model:
        if MODEL_ID not in version.tags:
            raise InputError(f"Version {version.version} of {self.name} was not registered by tunery.")
        return download(self.client, str(version.source))

    def check(self, version: ModelVersion) -> None:
        """Raise an InputError if the version is damaged. Of one that someone else registered, nothing is known."""
        if MODEL_ID not in version.tags:
            return
        model, place = fetch(self.client, str(version.source)), f"{version.source}/{MODEL_FOLDER}"
        if all(map(_can_run_here, model.manifest["members"])):
            require_working(model, known_as=place)
        else:  # it is served with a plug-in or a package that this machine lacks
            require_whole(model, known_as=place)

    def history(self, alias: str) -> list[int]:
        """The alias's earlier holders, the latest last."""
        if self.entry is None:
            return []
        history = json.loads(self.entry.tags.get(HISTORY + alias, "[]"))
        while history and str(history[-1]) == str(self.entry.aliases.get(alias)):  # a move was cut off half way
            history.pop()
        return history

    def advance(self, alias: str, version: int, claim: Claim) -> None:
        """The holder enters the history before it loses the alias, so that a kill between the two forgets nothing."""
        if holder := self.holder(alias):
            self._set_history(alias, [*self.history(alias), int(holder.version)], claim)
        self._set_alias(alias, version, claim)

    def retreat(self, alias: str, history: list[int], claim: Claim) -> None:
        """Give the alias to the last of `history`, which leaves the history only once it holds it."""
        self._set_alias(alias, history[-1], claim)
        self._set_history(alias, history[:-1], claim)

    def _set_alias(self, alias: str, version: int, claim: Claim) -> None:
        claim.confirm()
        self.client.set_registered_model_alias(self.name, alias, str(version))

    def _set_history(self, alias: str, history: list[int], claim: Claim) -> None:
        claim.confirm()
        self.client.set_registered_model_tag(self.name, HISTORY + alias, json.dumps(history[-LONGEST_HISTORY:]))


@contextmanager
def _ignoring(code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def _can_run_here(member: dict[str, Any]) -> bool:
    try:
        for package in requirements(member["family"], member["config"]):
            distribution(package)
    except (InputError, PackageNotFoundError):
        return False
    return True


def load_registered(address: str, uri: str | None, task: str | None = None) -> Model:
    """A model by `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/RUN_ID`."""
    if address.startswith("runs:"):
        with consulting(tracking_uri(uri), address) as client:
            return download(client, source_of(find_ensemble(client, address, task)))
    found = re.fullmatch(r"models:/([^@/]+)(?:@(.+)|/(\d+))", address)
    if not found:
        raise InputError(f"Cannot read {address!r}. Write models:/NAME@ALIAS or models:/NAME/VERSION.")
    name, alias, number = found.groups()
    with consulting(tracking_uri(uri), address) as client:
        registered = Registered(client, name)
        numbered = (version for version in registered.versions() if str(version.version) == number)
        if version := registered.holder(alias) if alias else next(numbered, None):
            return registered.load(version)
    raise InputError(f"MLflow at {registered.place} has no {address}. Promote a run first, or check --tracking-uri.")
