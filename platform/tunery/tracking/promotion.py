"""Moving an alias forward, through the gate, and back."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from tunery.common.errors import InputError, RunFailed
from tunery.data.settings import ReadOptions
from tunery.store.run_folder import RunFolder
from tunery.store.verification import pinned_model
from tunery.sweep import validate
from tunery.tracking import addresses, descriptions, gate
from tunery.tracking.artifacts import MODEL_ID, list_model, source_of, upload
from tunery.tracking.challengers import InFolder, InMlflow
from tunery.tracking.client import consulting, talking_to
from tunery.tracking.links import run_page
from tunery.tracking.locking import locked
from tunery.tracking.mirror import Mirror
from tunery.tracking.pyfunc import shareable
from tunery.tracking.registry import Registered
from tunery_trainables.model import Model


@dataclass(frozen=True)
class Promotion:
    """A move of an alias: the version that holds it now, the one that held it, why, and in which registry."""

    name: str
    alias: str
    version: int
    previous: int | None
    reason: str
    registry: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}@{self.alias}"


def promote(
    run: RunFolder | str,
    task_name: str | None,
    name: str,
    alias: str = "champion",
    data: object = None,
    label: str | list[str] | None = None,
    labels: str | None = None,
    margin: float = gate.DEFAULT_MARGIN,
    force: bool = False,
    tracking_uri: str | None = None,
    **reading: object,
) -> Promotion:
    """`run` is a run folder, or `runs:/RUN_ID` for a model that a cluster has sent to MLflow."""
    if not margin >= 0:
        raise InputError(f"Bad margin {margin}: give a number from 0 up, such as 0.05.")
    options = validate(ReadOptions, reading)
    with _origin(run, task_name, tracking_uri) as (client, origin):
        challenger = origin.model
        given = None if data is None else gate.Rows(data, label or challenger.manifest["label"], options, labels)
        while True:
            registered = Registered(client, name)
            holder = registered.holder(alias)
            previous = _number(holder)
            if holder and holder.tags.get(MODEL_ID) == challenger.manifest["id"]:
                _, _, ensemble_run = _send(registered, run, origin)  # mends a copy that has been damaged since
                reason, version = "This model already holds the alias.", int(holder.version)
                break
            if force:
                reason = "Forced, without a comparison."
            elif holder is None:
                reason = gate.beats_majority(challenger, given)
            else:
                reason = gate.is_not_worse(
                    challenger, _holding(registered, holder), given or origin.test_rows(), margin
                )
            source, sweep_run, ensemble_run = _send(registered, run, origin)
            sweep = client.get_run(sweep_run)
            tags, about = _tags(challenger, sweep, reason), _description(challenger, sweep, reason)
            registered.create()
            # The slow work is done unlocked. If the alias has moved meanwhile, the new holder is met in turn.
            with locked(client, name) as claim:
                registered = Registered(client, name)
                if _number(registered.holder(alias)) == previous:
                    added = registered.add(challenger, source, ensemble_run, tags, about)
                    registered.advance(alias, version := int(added.version), claim)
                    break
        list_model(client, ensemble_run, name, version)
        return Promotion(name, alias, version, previous, reason, registered.place)


def rollback(name: str, alias: str = "champion", tracking_uri: str | None = None) -> Promotion:
    """Give an alias back to the version that held it before."""
    address = f"models:/{name}@{alias}"
    with consulting(addresses.tracking_uri(tracking_uri), address) as client:
        registered = Registered(client, name)
        if (holder := registered.holder(alias)) is None:
            raise InputError(
                f"There is no {address} in {registered.place}. Check the name, --alias and --tracking-uri."
            )
        others = {int(it.version): it for it in registered.versions() if it.version != holder.version}
        history = (whole_history := registered.history(alias)).copy()
        while history and history[-1] not in others:  # deleted since
            history.pop()
        if not history:
            raise InputError(f"No other version has held {name}@{alias}, so there is nothing to go back to.")
        try:
            registered.check(others[history[-1]])
        except InputError as error:
            raise InputError(f"{error} Or delete version {history[-1]} in MLflow, to go back past it.") from error
        with locked(client, name) as claim:
            now = Registered(client, name)
            # Going on would undo what someone else has just done, or go back two holders for one fault.
            if (_number(now.holder(alias)), now.history(alias)) != (_number(holder), whole_history):
                raise RunFailed(f"Someone else has just moved {address}, so it was not rolled back. Look at it first.")
            now.retreat(alias, history, claim)
        return Promotion(name, alias, history[-1], int(holder.version), "Rolled back.", registered.place)


@contextmanager
def _origin(
    run: RunFolder | str, task: str | None, given: str | None
) -> Iterator[tuple[MlflowClient, InFolder | InMlflow]]:
    """The registry, and a challenger that has loaded and predicted."""
    uri = addresses.existing_uri(given, None if isinstance(run, str) else run)
    registry = addresses.registry_uri(uri)
    if addresses.is_databricks(registry):
        raise InputError("tunery cannot promote to Databricks' registry. Set MLFLOW_REGISTRY_URI to an MLflow server.")
    if isinstance(run, str):
        with consulting(uri, run) as client:
            yield client, InMlflow(client, run, task)
        return
    folder = run.task(task)
    with ExitStack() as pin:
        model = pin.enter_context(pinned_model(folder))  # first, so that a damaged one leaves no trace in MLflow
        with talking_to(uri, registry) as client:
            origin = InFolder(client, run, task)
            origin.model = model
            yield client, origin
            pin.close()
            if (folder.outcome() or {}).get("model_id") != model.manifest["id"]:  # the sweep's scores are a newer one's
                Mirror(run, client).sync()


def _send(registered: Registered, run: RunFolder | str, origin: InFolder | InMlflow) -> tuple[str, str, str]:
    """Where a working copy of the challenger lies in MLflow, and the sweep's and the ensemble's runs there."""
    client, (sweep_run, ensemble_run) = registered.client, origin.runs()
    if isinstance(run, str):
        source = source_of(client.get_run(ensemble_run))
    else:
        source = upload(client, run, origin.model, ensemble_run)
    if (known := registered.version_of(origin.model)) and known.source != source:
        registered.check(known)
    return source, sweep_run, ensemble_run


def _holding(registered: Registered, holder: ModelVersion) -> Model:
    try:
        return registered.load(holder)
    except InputError as error:
        raise InputError(f"The holder cannot be compared with: {error} Or replace it with --force.") from error


def _number(version: ModelVersion | None) -> int | None:
    return int(version.version) if version else None


def _description(model: Model, sweep: Run, reason: str) -> str:
    outcome, page = shareable(model.manifest)["outcome"], run_page(sweep.info.experiment_id, sweep.info.run_id)
    origin = f"From the sweep {descriptions.link(sweep.info.run_name, page)}. {descriptions.members(outcome)}"
    return descriptions.joined([origin, *descriptions.result(outcome), descriptions.plain(f"The gate: {reason}")])


def _tags(model: Model, sweep: Run, reason: str) -> dict[str, str]:
    facts = shareable(model.manifest)
    outcome = facts["outcome"]
    scores = {name: outcome[name] for name in ("validation", "test", "interval", "members", "refitted")}
    texts = {"metric": facts["metric"], "run": facts["run"], "gate": reason}
    texts |= {"sweep": sweep.info.run_name, "sweep_run": sweep.info.run_id}
    recorded = scores | {"fingerprints": facts["fingerprints"]}
    return {f"tunery.{key}": text for key, text in (texts | {k: json.dumps(v) for k, v in recorded.items()}).items()}
