"""The process that drives Ray. It answers one JSON line with another, and dies when its input closes."""

import contextlib
import json
import os
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import psutil

from tunery.execution.ray_start import kill_group, start_ray


def main(scratch: Path, address: str | None) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever Ray prints goes to the log
    commands: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=_listen, args=(commands, scratch), daemon=True).start()
    try:
        start_ray(scratch, address)
        from tunery.execution.capacity import await_node, possible_nodes

        print(json.dumps({"nodes": possible_nodes()}), file=replies)
        from tunery.execution.tuning import tune_run  # imported while the parent is still loading models

        while command := commands.get():
            if "request" in command:
                await_node(**command)
            else:
                tune_run(scratch, **command)
            print("{}", file=replies)
    except Exception as error:
        lines = str(error).strip().splitlines()  # Tune wraps an error in its traceback
        print(json.dumps({"error": lines[-1] if lines else repr(error)}), file=replies)
        with contextlib.suppress(OSError):  # the disk may be full
            traceback.print_exc()
        threading.Event().wait()  # for the parent to close the input


def _listen(commands: queue.Queue[dict[str, Any]], scratch: Path) -> None:
    """The input closes when the parent is done, interrupted or killed. The run folder is safe at any moment."""
    with os.fdopen(os.dup(0)) as lines:
        while command := json.loads(lines.readline() or "null"):
            commands.put(command)
    descendants = psutil.Process().children(recursive=True)
    for descendant in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            descendant.kill()
    shutil.rmtree(scratch, ignore_errors=True)
    kill_group(os.getpid())  # with whatever Ray has started meanwhile
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] or None)
