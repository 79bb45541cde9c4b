"""Seconds for all that follows a sweep, through the command line, the Python API and the served model.

Usage: python benchmarks/features.py RUN DATA.csv
The labelled file is used as it is, and cut to one row. The run is copied first.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

import pandas as pd
import psutil

import tunery

TUNERY = [sys.executable, "-P", "-m", "tunery"]
COMMANDS = [
    "--help",
    "run all.csv --dry-run",
    "leaderboard run",
    "ensemble run",
    "report run",
    "sync run",
    "promote run --name timed --force",
    "predict run one.csv",
    "predict models:/timed@champion one.csv",
    "predict run all.csv",
    "evaluate run all.csv",
]


def show(what: str, action: Callable[[], object], repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    print(f"{median(seconds):8.3f} s  {what}", flush=True)


def time_api(rows: pd.DataFrame) -> None:
    show("tunery.load, imports included", lambda: tunery.load("run"))
    model = tunery.load("run")
    singles = (rows[n : n + 1] for n in range(50))
    show("model.predict, 1 row", lambda: model.predict(next(singles)), repeats=50)
    show(f"model.predict, {len(rows):,} rows", lambda: model.predict(rows))


def time_server(rows: pd.DataFrame) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(part: pd.DataFrame) -> None:
        body = json.dumps({"dataframe_records": part.to_dict("records")}).encode()
        urlopen(Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})).read()

    def wait() -> None:
        while server.poll() is None:
            with suppress(OSError):
                return ask(rows[:1])
            time.sleep(0.1)
        raise RuntimeError("The server ended.")

    command = f"mlflow models serve -m models:/timed@champion --env-manager local --port {port}".split()
    environment = {
        "MLFLOW_TRACKING_URI": "sqlite:///tunery-runs/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    server = psutil.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        show("mlflow models serve, to its first answer", wait)
        singles = (rows[n : n + 1] for n in range(50))
        show("a request of 1 row", lambda: ask(next(singles)), repeats=50)
        show(f"a request of {len(rows):,} rows", lambda: ask(rows))
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()


def main(run: Path, data: Path) -> None:
    rows = pd.read_csv(data, dtype=str, keep_default_na=False)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(run, "run")
        rows.to_csv("all.csv", index=False)
        rows[:1].to_csv("one.csv", index=False)
        for command in COMMANDS:
            show(command, partial(subprocess.run, TUNERY + command.split(), check=True, capture_output=True))
        time_api(rows)
        time_server(rows)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
