"""Kill a sweep with SIGKILL at random moments, resume it, and check its ledger against MLflow.

Usage: python benchmarks/faults.py [KILLS] [SEED]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import tunery
from tunery.store.ledger import Ledger, Trial
from tunery.tracking.client import connect, experiment_id

TRIALS = 12
EXAMPLE = Path(__file__).parents[1] / "examples" / "support_tickets.csv"
COMMAND = [sys.executable, "-P", "-m", "tunery", "run", str(EXAMPLE), "--label", "intent", "--family", "ngram"]
COMMAND += ["--trials", str(TRIALS), "--out", "run"]


def launch(home: Path) -> psutil.Popen:
    return psutil.Popen(COMMAND, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def kill_after(seconds: float, home: Path) -> bool:
    """Whether the sweep was still running."""
    process = launch(home)
    time.sleep(seconds)
    if process.poll() is not None:
        return False
    descendants = process.children(recursive=True)
    process.kill()
    process.wait()
    _, left = psutil.wait_procs(descendants, timeout=10)
    assert all(it.status() == psutil.STATUS_ZOMBIE for it in left), f"left behind: {left}"
    return True


def check(home: Path, before: list[Trial]) -> None:
    run = tunery.Run(home / "run")
    task, trials = run.folder.task(), run.folder.ledger.trials()
    assert [trial.number for trial in trials if trial.ended] == list(range(TRIALS)), "a trial is missing"
    assert all(trial in trials for trial in before), "a finished trial was lost or repeated"
    assert all(task.validation_predictions(trial) is not None for trial in trials if trial.usable)
    assert run.model.predict(["Why was I charged twice for the refund?"]) == ["billing"]

    client = connect(f"sqlite:///{home}/tunery-runs/mlflow.db")
    runs = {kind: client.search_runs([experiment_id(client)], f"tags.`tunery.kind` = '{kind}'") for kind in KINDS}
    logged = sorted((int(it.data.tags["tunery.trial"]), it.data.tags["tunery.state"]) for it in runs["trial"])
    assert logged == [(trial.number, trial.state) for trial in trials], "MLflow differs from the ledger"
    assert [it.info.status for it in runs["sweep"] + runs["ensemble"]] == ["FINISHED"] * 2


KINDS = ("sweep", "trial", "ensemble")


def main(kills: int = 20, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        assert launch(Path(folder)).wait() == 0
        duration = time.monotonic() - began
    moments, done = random.Random(seed), 0
    while done < kills:
        with tempfile.TemporaryDirectory() as folder:
            # Later moments are likelier, since the first third of a short run is start-up.
            home, moment = Path(folder), duration * moments.random() ** 0.6
            if not kill_after(moment, home):
                continue
            before = [trial for trial in Ledger(home / "run/ledger.jsonl").trials() if trial.ended]
            assert launch(home).wait() == 0, "the resume failed"
            check(home, before)
            done += 1
            print(
                f"{done}: killed at {moment:.1f} of {duration:.0f} s with {len(before)} trials ended; consistent",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
