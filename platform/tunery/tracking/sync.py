"""`tunery sync`: bring MLflow up to date with a run that no one is following."""

from contextlib import suppress
from dataclasses import replace

from tunery.common.errors import InputError
from tunery.store.run_folder import RunFolder, writing
from tunery.tracking.addresses import tracking_uri
from tunery.tracking.client import talking_to
from tunery.tracking.mirror import Mirror


def catch_up(run: RunFolder, uri: str | None) -> str:
    """Returns the sweep's id in MLflow."""
    _notice_kill(run)
    with talking_to(tracking_uri(uri, run)) as client:
        mirror = Mirror(run, client)
        mirror.sync()
        return mirror.sweep_id()


def _notice_kill(run: RunFolder) -> None:
    """A folder that says that it is running, but that no one holds, has lost its driver."""
    if run.status().state == "running":
        with suppress(InputError), writing(run.path):
            run.ledger.mark_interrupted()
            if (status := run.status()).state == "running":
                run.save_status(replace(status, state="interrupted"))
