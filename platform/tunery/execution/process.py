"""The caller's handle on the driver process, which keeps Ray out of the caller's own."""

import contextlib
import json
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Self

from tunery.common.errors import RunFailed
from tunery.execution.ray_start import driver_environment, kill_group
from tunery.store.run_folder import RunFolder

JOIN_SECONDS = 30
LONGEST_SCRATCH = 36  # Ray adds about 70 characters, and a socket's path may have 107


class Driver:
    """A handle on the process that drives Ray."""

    def __init__(self, address: str | None, run: RunFolder) -> None:
        self.log, self.scratch = run.log, _short_scratch()
        with self.log.open("ab") as chatter:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tunery.execution.driver", str(self.scratch), address or ""],
                env=driver_environment(self.scratch, address, run.manifest["sweep"]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=chatter,
                text=True,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        self.replies: queue.Queue[dict[str, Any]] = queue.Queue()
        self.unanswered = 1  # its first line, which describes the cluster
        self.has_started = False
        threading.Thread(target=self._read_replies, daemon=True).start()

    def send(self, **command: Any) -> None:
        assert self.process.stdin
        self.unanswered += 1
        if self.process.poll() is None:
            print(json.dumps(command), file=self.process.stdin, flush=True)

    def reply(self, timeout: float) -> dict[str, Any] | None:
        """The answer to the last command, if it comes in time."""
        try:
            reply = self.replies.get(timeout=timeout)
        except queue.Empty:
            return None
        if "error" in reply:
            raise RunFailed(f"The search stopped: {reply['error'].rstrip('.')}. See {self.log}.")
        self.unanswered, self.has_started = self.unanswered - 1, True
        return None if self.unanswered else reply

    def joined(self) -> dict[str, Any]:
        """The cluster's hardware, once Ray has connected to it."""
        if (hardware := self.reply(JOIN_SECONDS)) is None:
            raise RunFailed(f"No Ray cluster answered within {JOIN_SECONDS} s. Check --address.")
        return hardware

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        assert self.process.stdin
        if self.process.stdin.closed:
            return
        # Said in words too: a process that the caller has forked may hold the pipe open.
        with contextlib.suppress(BrokenPipeError), self.process.stdin as commands:
            print("null", file=commands, flush=True)
        self.process.wait()
        kill_group(self.process.pid)  # in case it was killed before it could
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _read_replies(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self.replies.put(json.loads(line))
        self.replies.put({"error": "its process died"})


def _short_scratch() -> Path:
    base = tempfile.gettempdir()
    too_long = len(base) + len("/tunery-12345678") > LONGEST_SCRATCH and Path("/tmp").is_dir()
    return Path(tempfile.mkdtemp(prefix="tunery-", dir="/tmp" if too_long else base))
