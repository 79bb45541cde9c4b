"""Where MLflow is."""

import os
import re
from pathlib import Path

from tunery.errors import InputError
from tunery.store.run_folder import HOME, RunFolder

SQLITE = "sqlite:///"


def tracking_uri(given: str | None, run: RunFolder | None = None) -> str:
    """The flag, the environment, the one that the run was given, or the embedded database, in that order."""
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or (run and run.manifest["sweep"].get("tracking_uri"))
    uri = uri or f"{SQLITE}{HOME / 'mlflow.db'}"
    if uri.startswith("file:") or not ("://" in uri or uri.startswith("databricks")):
        raise InputError(f"MLflow cannot track to {uri!r}. Give a server's address, or sqlite:///PATH.")
    return f"{SQLITE}{file.absolute()}" if (file := database_file(uri)) else uri


def database_file(uri: str) -> Path | None:
    """The file behind an embedded database. Anything else counts as remote."""
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def without_credentials(text: str | None) -> str | None:
    """Any text, with the user, password and query of each address in it left out."""
    return text and re.sub(r"(://)(?:\S*@)?([^\s?]*)(?:\?\S*)?", r"\1\2", text)
