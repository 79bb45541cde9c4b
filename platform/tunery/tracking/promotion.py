"""Moving an alias forward, through the gate, and back."""

import json
from dataclasses import dataclass
from typing import Any

from tunery.common.errors import InputError
from tunery.data.settings import ReadOptions
from tunery.store.run_folder import RunFolder
from tunery.sweep import validate
from tunery.tracking import addresses, gate
from tunery.tracking.artifacts import MODEL_ID
from tunery.tracking.challengers import InFolder, InMlflow
from tunery.tracking.client import talking_to
from tunery.tracking.pyfunc import shareable
from tunery.tracking.registry import Registered
from tunery_trainables.model import Model


@dataclass(frozen=True)
class Promotion:
    name: str
    alias: str
    version: int
    previous: int | None
    reason: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}@{self.alias}"


def promote(
    run: RunFolder | str,
    task_name: str | None,
    name: str,
    alias: str = "champion",
    data: Any = None,
    label: str | None = None,
    labels: str | None = None,
    margin: float = gate.DEFAULT_MARGIN,
    force: bool = False,
    tracking_uri: str | None = None,
    **reading: Any,
) -> Promotion:
    """`run` is a run folder, or `runs:/RUN_ID` for a model that a cluster has sent to MLflow."""
    if not margin >= 0:
        raise InputError(f"Bad margin {margin}: give a number from 0 up, such as 0.05.")
    options = validate(ReadOptions, reading)
    with talking_to(addresses.tracking_uri(tracking_uri, None if isinstance(run, str) else run)) as client:
        registered = Registered(client, name)
        holder = registered.holder(alias)
        origin = InMlflow(client, run, task_name) if isinstance(run, str) else InFolder(client, run, task_name)
        challenger, previous = origin.model, int(holder.version) if holder else None
        if holder and holder.tags.get(MODEL_ID) == challenger.manifest["id"]:
            return Promotion(name, alias, int(holder.version), previous, "This model already holds the alias.")
        given = None if data is None else gate.Rows(data, label or challenger.manifest["label"], options, labels)
        if force:
            reason = "Forced, without a comparison."
        elif holder is None:
            reason = gate.beats_majority(challenger, given)
        else:
            reason = gate.is_not_worse(challenger, registered.load(holder), given or origin.test_rows(), margin)
        sweep_run, ensemble_run = origin.runs()
        version = registered.add(challenger, ensemble_run, _tags(challenger, sweep_run, reason))
        _move(registered, alias, int(version.version), [*_history(registered, alias), *filter(None, [previous])])
    return Promotion(name, alias, int(version.version), previous, reason)


def rollback(name: str, alias: str = "champion", tracking_uri: str | None = None) -> Promotion:
    """Give an alias back to the version that held it before."""
    with talking_to(addresses.tracking_uri(tracking_uri)) as client:
        registered = Registered(client, name)
        if (holder := registered.holder(alias)) is None:
            raise InputError(f"There is no models:/{name}@{alias}. Check the name, --alias and --tracking-uri.")
        others = {int(version.version) for version in registered.versions()} - {int(holder.version)}
        history = _history(registered, alias)
        while history and history[-1] not in others:
            history.pop()
        if not history:
            raise InputError(f"No other version has held {name}@{alias}, so there is nothing to go back to.")
        _move(registered, alias, history[-1], history[:-1])
    return Promotion(name, alias, history[-1], int(holder.version), "Rolled back.")


def _history(registered: Registered, alias: str) -> list[int]:
    """The alias's earlier holders, the latest last."""
    return json.loads(registered.entry.tags.get(f"tunery.history.{alias}", "[]")) if registered.entry else []


def _move(registered: Registered, alias: str, version: int, history: list[int]) -> None:
    registered.client.set_registered_model_alias(registered.name, alias, str(version))
    registered.client.set_registered_model_tag(registered.name, f"tunery.history.{alias}", json.dumps(history[-200:]))


def _tags(model: Model, sweep_id: str, reason: str) -> dict[str, str]:
    facts = shareable(model.manifest)
    outcome = facts["outcome"]
    scores = {name: outcome[name] for name in ("validation", "test", "interval", "members", "refitted")}
    texts = {"metric": facts["metric"], "run": facts["run"], "sweep_run": sweep_id, "gate": reason}
    recorded = scores | {"fingerprints": facts["fingerprints"]}
    return {f"tunery.{key}": text for key, text in (texts | {k: json.dumps(v) for k, v in recorded.items()}).items()}
