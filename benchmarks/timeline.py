"""Where a sweep's time and memory go, and whether it keeps its budget.

Usage: python benchmarks/timeline.py DATA [any flags of `tunery run`]
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tunery.store.ledger import Ledger


def gigabytes(root: psutil.Process) -> float:
    """Of all its processes, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_full_info().pss
    return total / 1e9


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        places = ["--out", f"{folder}/run", "--tracking-uri", f"sqlite:///{folder}/mlflow.db", "--json"]
        began, peak, first_model = time.time(), 0.0, None
        sweep = psutil.Popen([sys.executable, "-P", "-m", "tunery", "run", *arguments, *places], stdout=subprocess.PIPE)
        while sweep.poll() is None:
            peak = max(peak, gigabytes(sweep))
            if not first_model and any(Path(folder).glob("run/tasks/*/model")):
                first_model = time.time() - began
            with contextlib.suppress(psutil.TimeoutExpired):
                sweep.wait(timeout=2)
        total, summary = time.time() - began, json.load(sweep.stdout)
        trials = [trial for trial in Ledger(Path(folder, "run/ledger.jsonl")).trials() if trial.ended]

    # From one trial's entry in the ledger to the next one's, less the time that the next one trained.
    starts, ends = [it.ended_at - it.seconds for it in trials], [it.ended_at for it in trials]
    gaps = [start - max(earlier) for start in starts if (earlier := [end for end in ends if end <= start])]
    print(f"first trial training at {min(starts):.1f} s")
    print(f"first model by {first_model or total:.0f} s; median overhead between trials {median(gaps):.2f} s")
    print(f"exit at {total:.1f} s, {total - max(trial.ended_at for trial in trials):.1f} s after the last trial")
    print(f"peak memory {peak:.1f} GB; trials {summary['trials']}")
    for task in summary["tasks"]:
        print(f"test {task['metric']} {task['test']}, best single {task['best_single']['test']}")


if __name__ == "__main__":
    main(sys.argv[1:])
