"""Where MLflow is."""

import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from tunery.common.errors import InputError
from tunery.store.files import read_json, write_json
from tunery.store.run_folder import HOME, RunFolder
from tunery.tracking.embedded import ARTIFACTS, holds_run

SQLITE = "sqlite:///"
EMBEDDED = HOME / "mlflow.db"
RECORD = "mlflow.json"  # in a run folder
TLS_KEYS = ("sslmode=", "sslrootcert=", "ssl_ca=")  # dropping these would weaken a later connection


def tracking_uri(given: str | None, run: RunFolder | None = None) -> str:
    """The flag, the environment, where the run was logged, or the embedded database, in that order."""
    return _checked(named_uri(given) or (run and logged_to(run)) or f"{SQLITE}{EMBEDDED}")


def named_uri(given: str | None) -> str | None:
    """The address that the user names now, if any."""
    return given or os.environ.get("MLFLOW_TRACKING_URI")


def registry_uri(tracking: str) -> str:
    return _checked(os.environ.get("MLFLOW_REGISTRY_URI") or tracking)


def _checked(uri: str) -> str:
    if uri.startswith("file:") or not ("://" in uri or is_databricks(uri)):
        shown = uri.rpartition("@")[2]
        raise InputError(f"MLflow cannot track to {shown!r}. Give a server's http(s):// address, or sqlite:///PATH.")
    return f"{SQLITE}{file.absolute()}" if (file := database_file(uri)) else uri


def record_address(run: RunFolder, uri: str) -> None:
    """A database's path is kept twice, as it may move with the run or stay behind."""
    if uri == _checked(f"{SQLITE}{EMBEDDED}") and run.status().mlflow_run_id and logged_to(run) is None:
        return  # it was logged elsewhere, and this directory's database must not pass for its registry
    record = {"tracking_uri": without_credentials(uri)}
    if file := database_file(uri):
        with suppress(ValueError):  # on another drive
            record["relative"] = os.path.relpath(file.resolve(), run.path.resolve())
    write_json(run.path / RECORD, record)


def logged_to(run: RunFolder) -> str | None:
    """Where the run was last logged. None if that was a database that is nowhere to be found."""
    record = read_json(run.path / RECORD) if (run.path / RECORD).exists() else run.manifest["sweep"]
    uri, folder = record.get("tracking_uri"), run.path.resolve()
    file = database_file(uri) if uri else None
    if uri and not file:
        return uri
    along = (folder / record["relative"]).resolve() if "relative" in record else None
    recorded = [place for place in (along, file) if place and place.exists()]
    # A run of format 1 has no record of the default database, which is most likely in a folder above it.
    places = [*recorded, *(above / EMBEDDED for above in folder.parents)]
    found = next(chain((place for place in places if holds_run(place, run.id)), recorded), None)
    return f"{SQLITE}{found}" if found else None


def existing_uri(given: str | None, run: RunFolder | None) -> str:
    """As `tracking_uri`, but only the user starts a new registry, since it has no holder to be compared with."""
    uri = tracking_uri(given, run)
    if run and is_missing(uri) and not named_uri(given):
        raise InputError(
            f"Cannot find the registry that {run.path} was logged to. Name it with --tracking-uri, "
            f"or start a new one with --tracking-uri {SQLITE}{EMBEDDED}."
        )
    return uri


def is_missing(uri: str) -> bool:
    """Whether it is an embedded database that does not exist."""
    file = database_file(uri)
    return file is not None and not file.exists()


def is_databricks(uri: str) -> bool:
    return uri.startswith("databricks")


def database_file(uri: str) -> Path | None:
    """The file behind an embedded database. Anything else counts as remote."""
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def artifact_folder(uri: str) -> Path:
    """Where the artifacts of a bare database go."""
    file = database_file(uri)
    return (file.parent if file else HOME.absolute()) / ARTIFACTS


def is_server(uri: str) -> bool:
    """Whether it is MLflow's own server, which keeps artifacts too, and not a bare database."""
    return uri.startswith("http") or is_databricks(uri)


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
