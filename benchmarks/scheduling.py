"""A simulation: how busy the search keeps many GPU slots, and whether its memory grows.

Usage: python benchmarks/scheduling.py [SLOTS] [TRIALS] [SECONDS]
The GPUs are logical ones on a guarded local Ray, and the trials only sleep.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tunery.execution.ray_start import driver_environment
from tunery.sweep import dump_sweep

HERE = Path(__file__).absolute().parent
HEAD = """
import ray, sys
slots = int(sys.argv[1])
head = ray.init(address="local", num_cpus=slots, num_gpus=slots, include_dashboard=False, _temp_dir=sys.argv[2])
print(head.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


def driver_megabytes(sweep: psutil.Popen) -> float | None:
    drivers = [child for child in sweep.children() if "tunery.execution.driver" in child.cmdline()]
    return sum(process.memory_full_info().uss for process in (sweep, *drivers)) / 1e6 if drivers else None


def main(slots: int = 32, trials: int = 1000, seconds: int = 10) -> None:
    with tempfile.TemporaryDirectory(prefix="sim-") as folder:
        home = Path(folder)
        environment = driver_environment(home, None) | {"BUSY_LOG": str(home / "busy")}
        environment["HF_HOME"] = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        sweep = {"data": str(HERE.parent / "examples/support_tickets.csv"), "label": "intent", "folds": 1}
        sweep |= {"families": {"stand_in:StandIn": {"seconds": seconds}}, "trials": trials, "early_stopping": False}
        sweep |= {"models": "sentence-transformers/all-MiniLM-L6-v2", "gpus_per_trial": 1}
        (home / "sweep.yaml").write_text(dump_sweep(sweep))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-P", "-c", HEAD, str(slots), folder], env=environment, **pipes) as head:
            command = ["-P", "-m", "tunery", "run", "sweep.yaml", "--address", head.stdout.readline().strip()]
            with (home / "said").open("w") as said:
                run = psutil.Popen([sys.executable, *command], env=environment, cwd=home, stdout=said, stderr=said)
            memory = []
            while run.poll() is None:
                if used := driver_megabytes(run):
                    memory.append((time.time(), used))
                time.sleep(2)
            assert run.returncode == 0, (home / "said").read_text()
        report(slots, *np.loadtxt(home / "busy").T, np.array(memory))


def report(slots: int, workers: np.ndarray, starts: np.ndarray, ends: np.ndarray, memory: np.ndarray) -> None:
    def busy(since: float, until: float) -> str:
        inside = np.clip(ends, since, until) - np.clip(starts, since, until)
        return f"{inside.sum() / slots / (until - since):.1%} of {until - since:.0f} s"

    warm = np.sort([starts[workers == worker].min() for worker in np.unique(workers)])[:slots][-1]
    print(f"{len(starts)} trials on {len(np.unique(workers))} workers")
    print(f"Busy from the first trial's start to the last one's end: {busy(starts.min(), ends.max())}")
    print(f"Busy while all workers were up and trials were left: {busy(warm, starts.max())}")
    moments = np.quantile(ends, [0.1, 0.25, 0.5, 0.75, 1])
    print("Driver's MB at 10, 25, 50, 75 and 100% of the trials:", np.interp(moments, *memory.T).round())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
