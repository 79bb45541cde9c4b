"""No finished work is ever lost."""

import errno
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

import tiny
from commands import alive, command, tunery, tunery_json, wait_until
from tunery import Run, load
from tunery.store.files import write_array
from tunery.store.ledger import Ledger


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.tickets().to_csv("data.csv", index=False)
    shutil.copy(Path(__file__).with_name("plugins.py"), tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("HOLD", "STEPS", "DIED"):
        monkeypatch.setenv(name, str(tmp_path / name))


def test_stop_kill_and_resume_repeat_no_work():
    settings = {"families": "plugins:Slow", "workers": 1, "checkpoint_every": 1e-6, "early_stopping": False}
    Path("sweep.yaml").write_text(json.dumps({"data": "data.csv"} | settings))
    arguments, ledger = ["run", "sweep.yaml", "--trials", 4, "--out", "run"], Ledger(Path("run/ledger.jsonl"))
    Path("HOLD").touch()

    def end_midway(how, ready):
        with subprocess.Popen(command(*arguments, "--json"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            wait_until(
                lambda: any(
                    trial.number == 2 and trial.state == "running" and ready(trial) for trial in ledger.trials()
                )
            )
            descendants = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(how)
            output = process.communicate(timeout=60)
        wait_until(lambda: not alive(descendants), seconds=20)
        return output

    out, err = end_midway(signal.SIGTERM, lambda trial: len(trial.curve) == 2)
    assert (json.loads(out)["status"], json.loads(out)["trials"]["finished"]) == ("interrupted", 2)
    assert b"To resume" in err
    assert load("run").predict("late parcel") == ["delivery"]

    end_midway(signal.SIGKILL, lambda trial: True)
    Path("HOLD").unlink()
    summary = tunery_json(*arguments)
    assert (summary["status"], summary["trials"]) == ("finished", {"finished": 4, "stopped": 0, "failed": 0})
    assert Path("STEPS").read_text().splitlines() == [f"{seed} {step}" for seed in range(4) for step in range(1, 5)]
    assert not list(Path("run").rglob("checkpoint*"))


def test_broken_families_dead_workers_and_hopeless_trials():
    Path("sweep.yaml").write_text("""
        data: data.csv
        workers: 1
        strict: true
        tasks:
        - {name: mixed, families: [ngram, "plugins:Broken"], trials: 4, metric: "plugins:errors"}
        - {name: crash, families: ["plugins:DiesOnce"], trials: 1}
        - {name: fading, families: ["plugins:Fading"], trials: 5}
    """)
    assert "the real cause" in tunery("run", "sweep.yaml", "--out", "run", code=1).stderr.splitlines()[-1]
    ledger = Ledger(Path("run/ledger.jsonl"))
    assert [(trial.state, trial.crashes) for trial in ledger.trials("crash")] == [("finished", 1)]
    assert [trial.state for trial in ledger.trials("fading")] == ["finished"] * 4 + ["stopped"]

    summary = Run("run").summary()
    assert summary["status"] == "failed"
    assert any("ZeroDivisionError: the real cause" in warning for warning in summary["warnings"])
    assert [task["name"] for task in summary["tasks"]] == ["mixed", "crash", "fading"]
    assert summary["tasks"][0]["test"] < 0.2


def test_if_every_trial_fails_the_cause_is_named_and_a_resume_recovers_once_it_is_mended():
    arguments = ["run", "data.csv", "--family", "plugins:Broken", "--trials", 2, "--out", "run"]
    said = tunery(*arguments, code=1).stderr
    assert "ZeroDivisionError: the real cause" in said.splitlines()[-1]
    assert "Traceback" not in said
    Path("plugins.py").write_text("from tunery_trainables.families.ngram import Ngram as Broken")
    assert tunery_json(*arguments)["trials"] == {"finished": 2, "stopped": 0, "failed": 0}


@pytest.mark.skipif(not shutil.which("unshare") or os.geteuid(), reason="needs a file system of its own")
def test_a_full_disk_gives_a_clear_error_and_a_resumable_run():
    Path("disk").mkdir()
    run = " ".join(command("run", "data.csv", "--family", "ngram", "--trials", 8, "--out", "disk/run", "--json"))
    script = f"mount -t tmpfs -o size=250k tmpfs disk && ! {run} 2>said && mount -o remount,size=50m disk && {run}"
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert Path("said").read_text().splitlines()[-1].startswith("Error: The disk is full")
    assert json.loads(done.stdout)["trials"]["finished"] == 8


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_an_array_that_meets_a_full_disk_says_so():
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        write_array(Path("/dev/full"), np.arange(100_000))
