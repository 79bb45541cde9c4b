"""Checking a sweep here, and sending it to a cluster."""

import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.cluster import archive
from tunery.cluster.inputs import Inputs
from tunery.cluster.jobs import Jobs
from tunery.common.budget import Budget
from tunery.common.code_bundle import stage_code
from tunery.common.errors import InputError
from tunery.pipeline.preparation import add_models, open_run, read_tasks
from tunery.report.progress import Progress
from tunery.search.hardware import Hardware
from tunery.store.run_folder import new_path
from tunery.sweep import SWEEP_SUFFIXES, load_sweep
from tunery.tracking.addresses import is_server, split_login, tracking_uri

FORWARDED = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "MLFLOW_EXPERIMENT_NAME")


def submit_sweep(jobs: Jobs, file: Path, settings: Mapping[str, Any], out: str | None, progress: Progress) -> str:
    """Returns the job's id. `out` is a folder on the head."""
    if file.suffix.lower() not in SWEEP_SUFFIXES:
        raise InputError(f"{file} is no sweep file. Write one that starts with `data: {file.name}`, and submit that.")
    sweep = load_sweep(file.expanduser(), {**settings, "address": "auto"})
    uri, login = split_login(tracking_uri(sweep.tracking_uri))
    if not is_server(uri):
        raise InputError("The model comes back through MLflow. Give a server that the head reaches as --tracking-uri.")
    job = new_path(re.sub(r"[^\w-]", "-", sweep.name or file.stem, flags=re.ASCII)).name
    note = {
        "job": job,  # so that Ray never takes this note for an earlier one, which has been removed
        "out": out or Path(sweep.out or job).name,
        "tracking_uri": uri,
        "environment": {name: os.environ[name] for name in FORWARDED if name in os.environ} | login,
    }
    with tempfile.TemporaryDirectory(prefix="tunery-") as temporary:
        scratch = Path(temporary)
        # A throwaway run folder, so that a mistake in the sweep shows before anything is sent.
        rehearsal = open_run(scratch / "run", sweep, *read_tasks(sweep, {}))
        code = stage_code(sweep.model_dump(), scratch / "code")
        jobs.start(f"{job}-check", "describe", code)
        hardware = Hardware(**jobs.follow(f"{job}-check", show=lambda line: None))
        # With the cluster's hardware, this fetches the same default models that the job will want.
        add_models(rehearsal, sweep, hardware, Budget(sweep.seconds(), time.time()), progress)
        models = dict.fromkeys(name for task in rehearsal.tasks.values() for name in task.plan.backbones)
        (scratch / "inputs").mkdir()
        files = Inputs(scratch / "inputs").gather(sweep, models)
        progress.say(f"Sending {sum(it.stat().st_size for it in files.values()) / 1e6:,.1f} MB to {jobs.address}")
        jobs.start(job, "sweep", code, archive.pack(files, note, scratch))
    return job
