"""MLflow's own pages, on the embedded database."""

import os
import socket
import sys
from typing import NoReturn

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
from tunery.tracking.embedded import relocate


def serve_ui(uri: str | None, port: int) -> NoReturn:
    """Becomes the MLflow server, on loopback."""
    uri = tracking_uri(uri)
    if is_server(uri):
        raise InputError(f"The runs are on a server already. Open {without_credentials(uri)} in a browser.")
    if (file := database_file(uri)) and not file.exists():
        raise InputError(f"There are no runs in {file}. Start a sweep here first, or give --tracking-uri.")
    if not 0 < port < 2**16 or _is_taken(port):
        raise InputError(f"Port {port} is not free. Choose another with --port.")
    if file:
        relocate(file)
    print(f"MLflow is starting at http://127.0.0.1:{port}. Ctrl-C stops it.", file=sys.stderr, flush=True)
    # By default it starts four workers and a job runner, which browsing does not need.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    settings["MLFLOW_DEFAULT_ARTIFACT_ROOT"] = artifact_folder(uri).as_uri()  # or it makes ./mlruns
    if not is_server(registry := registry_uri(uri)) and not is_missing(registry):
        settings["MLFLOW_REGISTRY_STORE_URI"] = registry
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    os.execve(sys.executable, [sys.executable, "-P", "-m", "mlflow", "server", *options], os.environ | settings)


def _is_taken(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return True
    return False
