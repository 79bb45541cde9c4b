"""What runs on the head as a Ray job. The last thing that it prints is its reply to the submitter."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tunery.cluster import archive
from tunery.common.errors import InputError, RunFailed
from tunery.store.files import job_inputs, remove

REPLY = "tunery's reply: "
SWEEP, HUB_CACHE, PUBLISHED = "sweep.yaml", "hub", "published"  # in the archive


def describe_cluster() -> dict[str, Any]:
    import ray

    from tunery.execution.capacity import possible_nodes

    ray.init(address="auto")
    return {"nodes": possible_nodes()}


def run_sweep() -> dict[str, Any]:
    note = archive.take_note()
    out = Path.home() / "tunery-runs" / Path(note["out"]).expanduser()
    inputs = job_inputs(out)
    archive.unpack(inputs)
    _keep_archive_from_workers()
    os.environ.update(note["environment"], HF_HUB_OFFLINE="1")
    os.environ.update(HF_HUB_CACHE=str(inputs / HUB_CACHE), TUNERY_DATA=str(inputs / PUBLISHED))
    # Only now, since the Hub's client reads its settings as it is imported.
    from tunery.api.launch import launch
    from tunery.api.results import Run

    settings = {"address": "auto", "out": out, "tracking_uri": note["tracking_uri"]}
    try:
        launch(inputs / SWEEP, settings, time.time(), dry_run=False, quiet=False)
    except RunFailed:
        with suppress(RunFailed, InputError):  # some task may have a model all the same
            _deliver(out, note["tracking_uri"])
        raise
    finally:
        remove(inputs)  # the run folder has its own rows and models
    sweep_id = _deliver(out, note["tracking_uri"])
    print("MLflow now has the whole run and its model.", file=sys.stderr)
    summary = Run(out).summary()
    warnings = [warning for warning in summary["warnings"] if "`tunery sync" not in warning]
    return summary | {"warnings": warnings, "mlflow_run_id": sweep_id, "mlflow": note["tracking_uri"]}


def _keep_archive_from_workers() -> None:
    """They would each download it, with its secrets. What they need reaches them through the object store."""
    from tunery.execution.ray_start import JOB_CONFIG

    config = json.loads(os.environ[JOB_CONFIG])
    del config["runtime_env"]["py_modules"]
    os.environ[JOB_CONFIG] = json.dumps(config)


def _deliver(out: Path, uri: str) -> str:
    """Send the run and its models to MLflow. Returns the sweep's id there."""
    from tunery.store.run_folder import RunFolder
    from tunery.store.verification import pinned_model
    from tunery.tracking.artifacts import upload
    from tunery.tracking.client import talking_to
    from tunery.tracking.mirror import Mirror

    run = RunFolder(out)
    try:
        with talking_to(uri) as client:
            mirror = Mirror(run, client)
            mirror.sync()
            for task in run.tasks.values():
                if task.outcome():
                    with pinned_model(task) as model:
                        mirror.sync()  # in case that the model is a newer one
                        upload(client, run, model, mirror.ensemble_id(task.name, model.manifest["id"]))
            return mirror.sweep_id()
    except RunFailed as error:
        raise RunFailed(f"{error} The model is safe on the head: to send it, submit again with --out {out}") from None


def main(work: Callable[[], dict[str, Any]]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `ray job stop` is a Ctrl-C
    try:
        reply = {"result": work()}
    except (InputError, RunFailed, OSError) as error:
        reply = {"error": {"message": str(error), "is_input": isinstance(error, InputError)}}
    print(f"\n{REPLY}{json.dumps(reply)}", flush=True)
    sys.exit("error" in reply)


if __name__ == "__main__":
    main({"describe": describe_cluster, "sweep": run_sweep}[sys.argv[1]])
