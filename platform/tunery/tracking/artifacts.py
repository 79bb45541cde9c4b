"""A model as the artifact of its ensemble's run."""

import json
import re
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import LoggedModelOutput, Metric, Run
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_IS_EXTERNAL, MLFLOW_MODEL_VERSIONS, MLFLOW_RUN_NOTE

from tunery.common.errors import InputError
from tunery.store.files import remove
from tunery.store.run_folder import RunFolder
from tunery.store.verification import require_working
from tunery.tracking.addresses import database_file, without_credentials
from tunery.tracking.embedded import relocated
from tunery.tracking.pyfunc import MODEL_FOLDER, save_pyfunc
from tunery_trainables.errors import naming_damage, unknown
from tunery_trainables.model import MANIFEST, Model

MODEL_ID = "tunery.model"
ARTIFACT = "model"


def source_of(ensemble: Run) -> str:
    return f"{ensemble.info.artifact_uri}/{ARTIFACT}"


def upload(client: MlflowClient, run: RunFolder, model: Model, run_id: str) -> str:
    """Returns where the run's model lies, once that copy has loaded and predicted. A sound one is sent only once."""
    with FileLock(run.path / ".upload.lock"):  # a second upload would write over a copy that is in use
        return _upload(client, model, run_id)


def _upload(client: MlflowClient, model: Model, run_id: str) -> str:
    ensemble = client.get_run(run_id)
    source = source_of(ensemble)
    if MODEL_ID in ensemble.data.tags and client.list_artifacts(run_id, f"{ARTIFACT}/{MODEL_FOLDER}"):
        with suppress(InputError):
            download(client, source)
            return source
    with tempfile.TemporaryDirectory(prefix="tunery-") as scratch:
        client.log_artifacts(run_id, str(save_pyfunc(model, Path(scratch))), ARTIFACT)
    download(client, source)
    client.set_tag(run_id, MODEL_ID, model.manifest["id"])  # last, so that it stands for a working upload
    return source


def list_model(client: MlflowClient, run_id: str, name: str, version: int) -> None:
    """Show a registered version among its experiment's models. Its files stay with the ensemble's run."""
    ensemble = client.get_run(run_id)
    if outputs := ensemble.outputs and ensemble.outputs.model_outputs:
        listed = client.get_logged_model(outputs[0].model_id)
    else:
        title = re.sub(r"[/:.%\"']", "-", ensemble.info.run_name)  # what MLflow refuses in this name
        tags = {MLFLOW_MODEL_IS_EXTERNAL: "true", MLFLOW_RUN_NOTE: ensemble.data.tags.get(MLFLOW_RUN_NOTE, "")}
        listed = client.create_logged_model(ensemble.info.experiment_id, title, run_id, tags, ensemble.data.params)
        client.finalize_logged_model(listed.model_id, "READY")
        stamp, scores = ensemble.info.end_time or ensemble.info.start_time, ensemble.data.metrics.items()
        client.log_batch(run_id, [Metric(*score, stamp, 0, listed.model_id) for score in scores])
        client.log_outputs(run_id, [LoggedModelOutput(listed.model_id, 0)])
    versions = json.loads(listed.tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
    if (entry := {"name": name, "version": str(version)}) not in versions:
        client.set_logged_model_tags(listed.model_id, {MLFLOW_MODEL_VERSIONS: json.dumps([*versions, entry])})


def download(client: MlflowClient, source: str) -> Model:
    """The model, loaded."""
    model = fetch(client, source)
    return require_working(model, known_as=f"{source}/{MODEL_FOLDER}")


def fetch(client: MlflowClient, source: str) -> Model:
    """The model, with its weights not yet read."""
    if file := database_file(client.tracking_uri):
        source = relocated(source, file)
    # Artifacts on this machine's disk are read where they lie.
    scratch = None if source.startswith("file:") else tempfile.mkdtemp(prefix="tunery-")
    folder = Path(download_artifacts(f"{source}/{MODEL_FOLDER}", dst_path=scratch, tracking_uri=client.tracking_uri))
    with naming_damage(folder / MANIFEST):
        model = Model(folder)
    if scratch:
        weakref.finalize(model, remove, Path(scratch))
    return model


def find_ensemble(client: MlflowClient, address: str, task: str | None) -> Run:
    """The run with the model that `runs:/RUN_ID` means. The id is a sweep's or an ensemble's."""
    found = _get_run(client, address)
    if (listed := found.data.tags.get("tunery.ensemble_runs")) is not None:
        runs = [client.get_run(run_id) for run_id in filter(None, listed.split(", "))]
        by_task = {run.data.tags["tunery.task"]: run for run in runs}
        if task is None and len(by_task) > 1:
            raise InputError(f"This run has several tasks. Pick one with --task: {', '.join(by_task)}.")
        if task is not None and task not in by_task:
            raise unknown("task", task, by_task)
        found = by_task[task] if task else next(iter(runs), found)
    if MODEL_ID not in found.data.tags:
        raise InputError(f"{address} holds no model. Name its run folder, or a sweep that `tunery submit` finished.")
    return found


def _get_run(client: MlflowClient, address: str) -> Run:
    if not (written := re.fullmatch(rf"runs:/(\w+)(?:/{ARTIFACT})?/?", address)):
        raise InputError(f"Cannot read {address!r}. Write runs:/RUN_ID.")
    try:
        return client.get_run(written[1])
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    place = without_credentials(client.tracking_uri)
    raise InputError(f"MLflow at {place} has no {address}. Check the id and --tracking-uri.")
