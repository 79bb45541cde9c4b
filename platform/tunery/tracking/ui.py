"""MLflow's own pages, on the embedded database."""

import json
import os
import re
import socket
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from tunery.common.errors import InputError
from tunery.tracking.addresses import (
    artifact_folder,
    database_file,
    is_missing,
    is_server,
    registry_uri,
    tracking_uri,
    without_credentials,
)
from tunery.tracking.links import KIND, LEADERBOARD, runs_page


def serve_ui(uri: str | None, port: int) -> None:
    """Runs MLflow's server on loopback until Ctrl-C. Its first page is the list of sweeps."""
    uri = tracking_uri(uri)
    if is_server(uri):
        raise InputError(f"The runs are on a server already. Open {without_credentials(uri)} in a browser.")
    if (file := database_file(uri)) and not file.exists():
        raise InputError(f"There are no runs in {file}. Start a sweep here first, or give --tracking-uri.")
    with _listening(port) as listener:
        # The port is open already, so a browser that follows this at once waits for its page.
        print(f"Your sweeps are at http://127.0.0.1:{port}. Ctrl-C stops MLflow.", file=sys.stderr, flush=True)
        import uvicorn

        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(_application(uri), log_level="warning")).run([listener])


def _listening(port: int) -> socket.socket:
    if 0 < port < 2**16:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    raise InputError(f"Port {port} is not free. Choose another with --port.")


def _application(uri: str) -> Any:
    """What `mlflow server` runs, with its checks of host and origin, but without its workers and job runner."""
    from tunery.tracking.client import experiment_name, talking_to

    with talking_to(uri) as client:  # which also mends the paths of a database that has moved
        experiment = client.get_experiment_by_name(experiment_name())
        script = _first_visit(client, experiment.experiment_id) if experiment else ""
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")  # MLflow's to mend
    from mlflow.server import app as pages
    from mlflow.server import constants
    from mlflow.server.fastapi_app import app

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_folder(uri).as_uri()  # or it makes ./mlruns
    if not is_server(registry := registry_uri(uri)) and not is_missing(registry):
        os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = registry
    index = Path(str(pages.static_folder), "index.html").read_text(encoding="utf-8")
    pages.view_functions["serve"] = lambda: index.replace("<head>", f"<head>{script}", 1)
    return app


def _first_visit(client: Any, experiment: str) -> str:
    """A script that opens the list of sweeps, and gives MLflow's settings in the browser their first values.

    MLflow's pages are fragments of one address, which no server sees. So the browser must redirect itself.
    """
    sweeps = f"tags.`{KIND}` = 'sweep'"
    logged = {name for sweep in client.search_runs([experiment], sweeps, max_results=20) for name in sweep.data.metrics}
    scores = sorted(name for name in logged if re.fullmatch(r"test_\w+(?<!_low)(?<!_high)", name))
    columns = [f"metrics.`{name}`" for name in (*scores, LEADERBOARD)]
    settings = {
        "mlflow.workflowType_v1": "machine_learning",
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,  # or a chat covers a quarter of the page
        f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment}"]-ReactComponentState': {
            "selectedColumns": [*columns, "attributes.`Duration`", "attributes.`Dataset`"]
        },
    }
    return f"""<script>
      for (const [key, value] of Object.entries({json.dumps(settings)})) localStorage[key] ??= JSON.stringify(value);
      if (!location.hash) location.replace({json.dumps(runs_page(experiment, sweeps))});
    </script>"""
