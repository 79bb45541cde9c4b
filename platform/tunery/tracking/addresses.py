"""Where MLflow is."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from tunery.common.errors import InputError
from tunery.store.run_folder import HOME, RunFolder

SQLITE = "sqlite:///"
TLS_KEYS = ("sslmode=", "sslrootcert=", "ssl_ca=")  # dropping these would weaken a later connection


def tracking_uri(given: str | None, run: RunFolder | None = None) -> str:
    """The flag, the environment, the one that the run was given, or the embedded database, in that order."""
    uri = given or os.environ.get("MLFLOW_TRACKING_URI") or (run and run.manifest["sweep"].get("tracking_uri"))
    uri = uri or f"{SQLITE}{HOME / 'mlflow.db'}"
    if uri.startswith("file:") or not ("://" in uri or uri.startswith("databricks")):
        shown = uri.rpartition("@")[2]
        raise InputError(f"MLflow cannot track to {shown!r}. Give a server's http(s):// address, or sqlite:///PATH.")
    return f"{SQLITE}{file.absolute()}" if (file := database_file(uri)) else uri


def database_file(uri: str) -> Path | None:
    """The file behind an embedded database. Anything else counts as remote."""
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def artifact_folder(uri: str) -> Path:
    """Where the artifacts of a bare database go."""
    file = database_file(uri)
    return (file.parent if file else HOME.absolute()) / "mlflow-artifacts"


def is_server(uri: str) -> bool:
    """Whether it is MLflow's own server, which keeps artifacts too, and not a bare database."""
    return uri.startswith(("http", "databricks"))


def split_login(uri: str) -> tuple[str, dict[str, str]]:
    """A server's address without its user and password, and the variables that give them to MLflow."""
    if not (found := re.fullmatch(r"(https?://)([^:]*):?(.*)@(.*)", uri)):
        return uri, {}
    scheme, user, password, place = found.groups()
    return scheme + place, {"MLFLOW_TRACKING_USERNAME": unquote(user), "MLFLOW_TRACKING_PASSWORD": unquote(password)}


def without_credentials(text: str | None) -> str | None:
    """Any text, with the user, the password and all query keys but TLS settings left out of each address in it."""

    def cleaned(address: re.Match[str]) -> str:
        kept = "&".join(pair for pair in (address[2] or "").split("&") if pair.startswith(TLS_KEYS))
        return f"://{address[1]}?{kept}".removesuffix("?")

    return text and re.sub(r"(?<!sqlite)://(?:\S*@)?([^\s?]*)(?:\?(\S*))?", cleaned, text)


def storable(uri: str | None) -> str | None:
    """What a run folder remembers of the address that it was given."""
    return uri and without_credentials(tracking_uri(uri))
