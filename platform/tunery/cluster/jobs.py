"""The submitter's end of Ray's Jobs API."""

import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray.exceptions import AuthenticationError
from ray.job_submission import JobSubmissionClient

from tunery.cluster import job as entry
from tunery.common.environment import environment
from tunery.common.errors import InputError, RunFailed
from tunery.tracking.addresses import without_credentials

POLL_SECONDS = 1
STOP_SECONDS = 600  # for a stopped job to build its ensemble and send it; Ray's own 3 s would kill it


class Jobs:
    """A client of one cluster's Jobs API."""

    def __init__(self, address: str) -> None:
        self.address = without_credentials(address)
        if not address.startswith(("http://", "https://")):
            raise InputError("--address takes the Jobs API's address, such as http://127.0.0.1:8265.")
        for chatty in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
            logging.getLogger(chatty).setLevel(logging.ERROR)
        # Ray would prefer RAY_ADDRESS to the address that it is given.
        with self._plain_errors(), environment({"RAY_API_SERVER_ADDRESS": address}):
            try:
                self.client = JobSubmissionClient(address)
            except (ModuleNotFoundError, RuntimeError) as error:
                if "ray[default]" not in str(error):
                    raise
                raise InputError("Submitting needs more of Ray. Install tunery with its `cluster` extra.") from None

    def start(self, job: str, work: str, code: Path, archive: Sequence[Path] = ()) -> None:
        runtime = {"working_dir": str(code), "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS)}}
        pieces = {"py_modules": list(map(str, archive))} if archive else {}
        with self._plain_errors():
            self.client.submit_job(
                entrypoint=f"exec python -m {entry.__name__} {work}", submission_id=job, runtime_env=runtime | pieces
            )

    def follow(self, job: str, show: Callable[[str], None]) -> dict[str, Any]:
        """Pass on the job's lines from its first, and return its result."""
        shown = 0
        while True:
            with self._plain_errors(job):
                info = self.client.get_job_info(job)  # before the log, which is then whole if the job has ended
                lines = self.client.get_job_logs(job).split("\n")[:-1]
            for line in filter(_is_progress, lines[shown:]):
                show(line)
            shown = max(shown, len(lines))
            if info.status.is_terminal():
                return self._result(job, lines, info.message or "")
            time.sleep(POLL_SECONDS)

    def _result(self, job: str, lines: list[str], message: str) -> dict[str, Any]:
        replies = [json.loads(line.removeprefix(entry.REPLY)) for line in lines if line.startswith(entry.REPLY)]
        if not replies:
            cause = [*message.strip().splitlines(), *filter(_is_progress, lines)][-1:] or ["it was stopped"]
            if cause[0].startswith(("ModuleNotFoundError", "ImportError")):
                raise RunFailed(f"The cluster lacks a library ({cause[0]}). Install it on every node.")
            raise RunFailed(f"The job ended early: {cause[0]} (see `ray job logs {job} --address {self.address}`)")
        if error := replies[-1].get("error"):
            raise (InputError if error["is_input"] else RunFailed)(error["message"])
        return replies[-1]["result"]

    @contextmanager
    def _plain_errors(self, job: str | None = None) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            fix = "Set RAY_AUTH_MODE=token, and RAY_AUTH_TOKEN to the cluster's."
            raise InputError(f"Ray at {self.address} refused the request. {fix}") from None
        except OSError:
            after = f", then follow the job with --attach {job}" if job else ""
            raise RunFailed(f"No Jobs API answers at {self.address}. Check --address and any tunnel{after}.") from None
        except RuntimeError as error:
            if job and "status code 404" in str(error):
                raise InputError(f"Ray at {self.address} has no job {job}. See `ray job list`.") from None
            reason = without_credentials(str(error).strip().splitlines()[-1])
            raise RunFailed(f"Ray at {self.address} failed: {reason}") from None


def _is_progress(line: str) -> bool:
    """As opposed to the reply, and to Ray's own lines."""
    return bool(line) and not re.match(rf"{entry.REPLY}|Running entrypoint |\d{{4}}-\d\d-\d\d \S+\s+INFO ", line)
