"""What a sweep is called in MLflow, and the addresses of its pages there. Imports no MLflow."""

import re
import shlex
from pathlib import Path
from urllib.parse import quote, urlencode

from tunery.store.run_folder import RunFolder
from tunery.tracking.addresses import EMBEDDED, database_file, is_databricks, logged_to

PORT = 5000
KIND, SWEEP = "tunery.kind", "tunery.sweep"
LEADERBOARD = "leaderboard"  # the score of every finished trial, whole or not, as the report ranks them
RUNS_VIEW = {"workflowType": "machine_learning"}  # or MLflow shows its pages for GenAI
PLAIN_NAMES = {"train", "training", "data", "dataset"}


def sweep_name(run: RunFolder) -> str:
    """Short, as it leads the name of each of the sweep's runs: what it learns, and which folder it is."""
    sweep, task = run.manifest["sweep"], next(iter(run.tasks))
    subject = sweep.get("name") or task
    if subject.lower() in PLAIN_NAMES and sweep.get("data"):
        subject = Path(sweep["data"]).parent.name or subject
    if made := re.fullmatch(r".*-\d{8}-\d{6}-(\w{4})", run.path.name):
        return f"{subject}-{made[1]}"
    if subject in run.path.name or len(run.tasks) > 1:
        return run.path.name
    return f"{subject}-{run.path.name}"


def runs_page(experiment: str, search: str, best_first_by: tuple[str, int] | None = None) -> str:
    """`best_first_by` is a metric's name and its sign."""
    query = RUNS_VIEW | {"searchFilter": search}
    if best_first_by:
        metric, sign = best_first_by
        query |= {"orderByKey": f"metrics.`{metric}`", "orderByAsc": "false" if sign > 0 else "true"}
    return f"#/experiments/{experiment}/runs?{urlencode(query, quote_via=quote)}"


def run_page(experiment: str, run_id: str, artifact: str | None = None) -> str:
    part = f"/artifacts/{artifact}" if artifact else ""
    return f"#/experiments/{experiment}/runs/{run_id}{part}?{urlencode(RUNS_VIEW)}"


def how_to_open(run: RunFolder, run_id: str) -> str | None:
    """The link to a sweep's page, with the command that serves it unless a server does."""
    uri, page = logged_to(run), f"/#/runs/{run_id}"
    if uri is None or is_databricks(uri):
        return None
    if uri.startswith("http"):
        return uri.rstrip("/") + page
    file = database_file(uri)
    is_default = file is not None and file.resolve() == EMBEDDED.resolve()
    command = "tunery ui" if is_default else f"tunery ui --tracking-uri {shlex.quote(uri)}"
    return f"http://127.0.0.1:{PORT}{page} (after `{command}`)"
