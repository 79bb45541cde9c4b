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
KINDS = ("sweep", "trial", "ensemble")
EXAMPLE = Path(__file__).parents[1] / "examples" / "support_tickets.csv"
COMMAND = [sys.executable, "-P", "-m", "tunery", "run", str(EXAMPLE), "--label", "intent", "--family", "ngram"]
COMMAND += ["--trials", str(TRIALS), "--out", "run"]


def launch(home: Path) -> psutil.Popen:
    return psutil.Popen(COMMAND, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def ended_trials(home: Path) -> list[Trial]:
    return [trial for trial in Ledger(home / "run/ledger.jsonl").trials() if trial.ended]


def kill_after(trials: int, seconds: float, home: Path) -> bool:
    """Whether the sweep was still running."""
    process = launch(home)
    while len(ended_trials(home)) < trials and process.poll() is None:
        time.sleep(0.01)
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


def main(kills: int = 20, seed: int = 0) -> None:
    moments, done = random.Random(seed), 0
    while done < kills:
        # One kill in five falls into start-up, one into selection and export, and the rest into the search.
        searching = (moments.randint(1, TRIALS - 1), 0.1)
        trials, reach = moments.choice([(0, 10), (TRIALS, 1.5), searching, searching, searching])
        with tempfile.TemporaryDirectory() as folder:
            home, seconds = Path(folder), moments.uniform(0, reach)
            if not kill_after(trials, seconds, home):
                continue
            before = ended_trials(home)
            assert launch(home).wait() == 0, "the resume failed"
            check(home, before)
            done += 1
            print(f"{done}: killed {seconds:.2f} s after {trials} trials had ended; consistent", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
