"""Mirrors a running sweep from a process of its own, so that MLflow can neither stall nor fail it."""

import math
import os
import subprocess
import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from tunery.common.budget import Budget
from tunery.common.errors import RunFailed
from tunery.store.run_folder import RunFolder
from tunery.tracking.addresses import database_file, record_address, tracking_uri, without_credentials

if TYPE_CHECKING:
    from tunery.report.progress import Progress

INTERVAL = 2  # seconds between updates
LAST_UPDATE = 15  # the most seconds that the final update may take


class Follower:
    def __init__(self, run: RunFolder, uri: str | None) -> None:
        self.run, self.uri = run, tracking_uri(uri, run)
        record_address(run, self.uri)
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self.run.path)],
            # The address may hold a password, so it is no argument. The report may need a plug-in metric.
            env=os.environ | {"MLFLOW_TRACKING_URI": self.uri, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        return self.process

    def finish(self, budget: Budget, progress: "Progress") -> str | None:
        """Wait for the last update while the budget allows. Returns the sweep's id in MLflow."""
        process, allowed = self.start(), budget.at(1.09) - time.time() - 1
        if database_file(self.uri) and budget.left() < 0:  # a run that is late anyway leaves a whole record
            allowed = LAST_UPDATE
        try:
            output = process.communicate("\n", timeout=min(LAST_UPDATE, max(1, allowed)))[0]
        except subprocess.TimeoutExpired:
            process.kill()
            output = process.communicate()[0]
        if process.returncode:
            place = without_credentials(self.uri)
            progress.warn(f"MLflow at {place} is not up to date. Catch up with `tunery sync {self.run.path}`.")
        return next(iter(output.split()), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.communicate()


def mirror_once(run: RunFolder, uri: str | None, progress: "Progress") -> None:
    """For a run that has just been made or changed. A dead server costs a warning, not the result."""
    with Follower(run, uri) as follower:
        status = run.status()
        status.mlflow_run_id = follower.finish(Budget(math.inf, time.time()), progress) or status.mlflow_run_id
        run.save_status(status)


def _follow(run: RunFolder) -> None:
    last_update = threading.Event()

    def wait_for_parent() -> None:
        if not os.read(0, 1):  # the parent was killed, and a resume may be about to mirror the same run
            os._exit(1)
        last_update.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    from tunery.tracking.client import talking_to
    from tunery.tracking.mirror import Mirror

    while True:
        is_last_try = last_update.is_set()
        try:
            with talking_to(tracking_uri(None)) as client:
                mirror = Mirror(run, client)
                os.write(1, f"{mirror.sweep_id()}\n".encode())
                while not last_update.is_set():
                    mirror.sync()
                    last_update.wait(INTERVAL)
                mirror.sync()
                os._exit(0)
        except RunFailed:
            if is_last_try:
                os._exit(1)
            last_update.wait(5 * INTERVAL)


if __name__ == "__main__":
    _follow(RunFolder(sys.argv[1]))
