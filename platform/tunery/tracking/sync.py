"""`tunery sync`: bring MLflow up to date with a run that no one is following."""

from contextlib import suppress

from tunery.common.errors import InputError
from tunery.store.recovery import mark_killed
from tunery.store.run_folder import RunFolder, writing
from tunery.tracking.addresses import existing_uri, logged_to, record_address, tracking_uri
from tunery.tracking.client import talking_to
from tunery.tracking.mirror import Mirror


def catch_up(run: RunFolder, uri: str | None) -> str:
    """Returns the sweep's id in MLflow."""
    _notice_kill(run)
    uri = existing_uri(uri, run) if run.status().mlflow_run_id else tracking_uri(uri, run)
    if logged_to(run) is None:
        record_address(run, uri)
    with talking_to(uri) as client:
        mirror = Mirror(run, client)
        mirror.sync()
        return mirror.sweep_id()


def _notice_kill(run: RunFolder) -> None:
    """A folder that says that it is running, but that no one holds, has lost its driver."""
    if run.status().state == "running":
        with suppress(InputError), writing(run.path):
            mark_killed(run)
