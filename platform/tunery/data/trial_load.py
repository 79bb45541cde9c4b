"""Loading a file in a process that can be stopped, where nothing tells beforehand how much memory it will take."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from tunery.data.limits import MAX_FILE_BYTES, memory_limit
from tunery_trainables.errors import InputError


def try_loading(script: str, path: Path, arguments: Sequence[str], remedy: str) -> None:
    """Refuse the file if the script, which gets its path and the arguments, outgrows the limit or dies."""
    allowed = min(memory_limit(path), MAX_FILE_BYTES)
    command = [sys.executable, "-P", "-c", script, str(path), *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as trial:
        try:
            with suppress(psutil.NoSuchProcess):
                watched = psutil.Process(trial.pid)
                while trial.poll() is None and watched.memory_info().rss <= allowed:
                    time.sleep(0.005)
        finally:
            trial.kill()
    if trial.returncode:
        raise InputError(f"It cannot be unpacked within {allowed >> 20:,} MiB. {remedy}")
