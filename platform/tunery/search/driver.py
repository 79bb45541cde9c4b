"""The process that drives Ray. It answers one JSON line with another, and dies when its input closes."""

import contextlib
import json
import os
import queue
import shutil
import sys
import threading
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from tunery.search.ray_start import cluster_hardware, start_ray


def main(scratch: Path, address: str | None) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever Ray prints goes to the log
    commands: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=_listen, args=(commands, scratch), daemon=True).start()
    try:
        start_ray(scratch, address)
        print(json.dumps(asdict(cluster_hardware())), file=replies)
        from tunery.search.tuning import tune_run  # imported while the parent is still loading models

        while True:
            tune_run(scratch, **commands.get())
            print("{}", file=replies)
    except Exception as error:
        traceback.print_exc()
        print(json.dumps({"error": str(error).strip().splitlines()[-1:] or [repr(error)]}), file=replies)
        threading.Event().wait()  # for the parent to close the input


def _listen(commands: queue.Queue[dict[str, Any]], scratch: Path) -> None:
    """The input closes when the parent is done, interrupted or killed. The run folder is safe at any moment."""
    with os.fdopen(os.dup(0)) as lines:
        while command := json.loads(lines.readline() or "null"):
            commands.put(command)
    kill_descendants(psutil.Process())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def kill_descendants(process: psutil.Process) -> None:
    descendants = process.children(recursive=True)
    for descendant in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            descendant.kill()
    psutil.wait_procs(descendants, timeout=0.2)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] or None)
