"""Runs one contender on the tasks, and stores each run's time and test score with the machine's description.

Usage: TUNERY_DATA=FOLDER python benchmarks/comparison/race.py CONTENDER [--seconds N...] [--seeds N...]
Time is that of the whole process: start-up, search, selection and scoring the test rows. Download the backbone first.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from peer import BACKBONE, has_bfloat16
from table import RESULTS
from tasks import TASKS, write_task

from tunery.execution.ray_start import TUNE, driver_environment

HERE = Path(__file__).resolve().parent
PEERS = {"stock": "stock_sweep.py", "trainer": "trainer_run.py", "autogluon": "autogluon_run.py"}
OURS = {"tunery": ["--model", BACKBONE], "tunery-defaults": []}  # the second chooses its own backbones
LIBRARIES = ("torch", "transformers", "ray", "optuna", "autogluon.multimodal")


def run_peer(name: str, python: str, folder: Path, seed: int, seconds: int | None) -> float:
    guarded = {key: value for key, value in driver_environment(folder, None).items() if key not in TUNE}
    command = [python, HERE / PEERS[name], folder, str(seed), str(seconds)]
    subprocess.run(command, env=guarded | {"PYTHONPATH": str(HERE)}, stdout=sys.stderr, check=True)
    return float((folder / "score.txt").read_text())


def run_tunery(name: str, folder: Path, seed: int, seconds: int) -> float:
    pair = ["--pair", "pair"] if "pair" in (folder / "train.csv").read_text().partition("\n")[0] else []
    files = ["train.csv", "--validation", "validation.csv", "--test", "test.csv", *pair]
    flags = [*OURS[name], "--budget", f"{seconds}s", "--seed", str(seed), "--json"]
    output = subprocess.check_output([sys.executable, "-m", "tunery", "run", *files, *flags], cwd=folder)
    return json.loads(output)["tasks"][0]["test"]


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {os.cpu_count()} cores, {'bfloat16' if has_bfloat16() else 'float32'}"


def versions(python: str) -> dict[str, str]:
    installed = json.loads(subprocess.check_output([python, "-m", "pip", "list", "--format", "json"]))
    return {it["name"]: it["version"] for it in installed if it["name"] in LIBRARIES}


def stored() -> list[dict]:
    return list(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else []


def store(result: dict) -> None:
    """A new run takes the place of an earlier one of the same kind."""

    def key(it: dict) -> tuple:
        return it["machine"], it["contender"], it["task"], it["limit"] or 0, it["seed"]

    results = {key(it): it for it in [*stored(), result]}
    RESULTS.write_text("".join(json.dumps(results[it]) + "\n" for it in sorted(results)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("contender", choices=[*PEERS, *OURS])
    parser.add_argument("--seconds", type=int, nargs="+", default=[None], help="tunery's budget, AutoGluon's limit")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--python", default=sys.executable, help="that of AutoGluon's environment")
    given = parser.parse_args()
    if given.seconds == [None] and given.contender not in ("stock", "trainer"):
        parser.error(f"{given.contender} needs --seconds")
    setting = {"machine": machine(), "versions": versions(given.python)}
    for seed, seconds, task in product(given.seeds, given.seconds, given.tasks):
        with tempfile.TemporaryDirectory() as name:
            write_task(task, folder := Path(name))
            began = time.perf_counter()
            if given.contender in OURS:
                score = run_tunery(given.contender, folder, seed, seconds)
            else:
                score = run_peer(given.contender, given.python, folder, seed, seconds)
            took = time.perf_counter() - began
        result = {"contender": given.contender, "task": task, "limit": seconds, "seed": seed}
        result |= {"seconds": round(took, 1), "test": round(score, 4)}
        print(json.dumps(result), flush=True)
        store(result | setting)


if __name__ == "__main__":
    main()
