"""The embedded database as a file, which moves and is copied with its project."""

import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

ARTIFACTS = "mlflow-artifacts"  # the folder beside the database
RUN = "tunery.run"  # the tag with a run folder's id
# MLflow stores every place in full.
PLACES = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def holds_run(file: Path, run_id: str) -> bool:
    query = "select 1 from tags where key = ? and value = ? limit 1"
    try:
        with _opened(file) as database:
            return database.execute(query, (RUN, run_id)).fetchone() is not None
    except sqlite3.Error:
        return False


def relocate(file: Path) -> None:
    """Point a database that has moved at the artifacts beside it. A read-only one stays as it is."""
    with suppress(sqlite3.Error), _opened(file) as database:
        changes = [
            (f"update {table} set {column} = ? where {column} = ?", (now, stored))
            for table, column in PLACES
            for (stored,) in database.execute(f"select {column} from {table} where {column} like 'file:%'")
            if (now := relocated(stored, file)) != stored
        ]
        with database:
            for statement, values in changes:
                database.execute(statement, values)


def relocated(uri: str, file: Path) -> str:
    """Where an artifact is, now that its database is `file`."""
    if not (found := re.fullmatch(rf"file:.*/{ARTIFACTS}(/.*)?", uri)):
        return uri
    beside = (file.absolute().parent / ARTIFACTS).as_uri() + (found[1] or "")
    left_behind = beside != uri and _exists(uri) and not _exists(beside)  # the database has moved alone
    return uri if left_behind else beside


def _exists(uri: str) -> bool:
    with suppress(PermissionError):  # a copy may come from another user's folder
        return Path(url2pathname(urlsplit(uri).path)).exists()
    return False


def _opened(file: Path) -> "closing[sqlite3.Connection]":
    """Never creates it."""
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=20))
