"""Whole sweeps, through the Python API and the command line."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import tiny
import tunery
from commands import command, tunery_json
from tunery.data.seen import is_seen
from tunery.pipeline.conclusion import export_first_model
from tunery.report.verdict import verdict
from tunery.store.run_folder import RunFolder


@pytest.fixture(scope="module")
def tasks(tiny_model, tmp_path_factory):
    """One worker and fixed trials, so that tasks which differ in one way can be compared."""
    home = tmp_path_factory.mktemp("tasks")
    train, test = tiny.tickets(), tiny.tickets(200, seed=1)
    shuffled = test.assign(label=test.label.sample(frac=1, random_state=0).to_numpy())
    pairs = train.assign(reply=train.text, text=tiny.tickets(seed=2).text)
    files = {"train": train, "test": test, "shuffled": shuffled, "pairs": pairs, "few": train[:30]}
    for name, frame in (files | {"unlabelled": test[["text"]]}).items():
        frame.to_csv(home / f"{name}.csv", index=False)
    shutil.copy(Path(__file__).with_name("plugins.py"), home)
    (home / "sweep.yaml").write_text(f"""
        data: train.csv
        models: {tiny_model()}
        workers: 1
        cpus_per_trial: 1
        trials: 3
        tasks:
        - {{name: honest, test: test.csv, trials: 7}}
        - {{name: shuffled, test: shuffled.csv, trials: 7}}
        - {{name: unlabelled, test: unlabelled.csv, families: [ngram]}}
        - {{name: pairs, data: pairs.csv, text: text, pair: reply}}
        - {{name: broken, families: [ngram, "plugins:Broken"], trials: 2}}
        - {{name: few, data: few.csv, families: [ngram]}}
        - {{name: refit, refit: true, families: [ngram, finetune], method: average, max_members: 2}}
        - {{name: repeated, splits: 2, seeds: 2, families: [finetune], trials: 1}}
    """)
    summary = tunery_json("run", "sweep.yaml", "--out", "run", cwd=home)
    return RunFolder(home / "run"), summary


def test_shuffled_test_labels_change_nothing_in_the_model(tasks):
    honest, shuffled = (tunery.load(tasks[0].path, name) for name in ("honest", "shuffled"))
    assert honest.manifest["members"] == shuffled.manifest["members"]
    texts = tiny.tickets(50, seed=3)
    np.testing.assert_array_equal(honest.predict_proba(texts), shuffled.predict_proba(texts))
    assert honest.manifest["outcome"]["test"] > 0.8 > 0.5 > shuffled.manifest["outcome"]["test"]


def test_an_unlabelled_test_file_yields_predictions(tasks):
    task = tasks[0].task("unlabelled")
    assert task.outcome()["test"] is None
    assert (pd.read_csv(task.test_file).prediction == tiny.tickets(200, seed=1).label).mean() > 0.85


def test_a_broken_family_shows_but_does_not_end_the_sweep(tasks):
    assert tasks[1]["status"] == "partial"
    assert any("ZeroDivisionError: the real cause" in warning for warning in tasks[1]["warnings"])
    assert tasks[0].task("broken").outcome()["test"] > 0.8


def test_pairs(tasks):
    assert tunery.load(tasks[0].path, "pairs").predict([("late parcel", "refund my invoice")]) == ["billing"]
    with pytest.raises(tunery.InputError, match="reads text, reply"):
        tunery.load(tasks[0].path, "pairs").predict(["only one"])


def test_thirty_rows_get_folds_and_a_plain_warning(tasks):
    task = tasks[0].task("few")
    assert task.plan.folds == 5
    assert "too few rows to tell" in " ".join(verdict(task.outcome()))
    assert {len(member) for member in tunery.load(task.model).members} == {5}


def test_a_refit_trains_on_every_row_and_marks_the_scores(tasks):
    task, model = tasks[0].task("refit"), tunery.load(tasks[0].path, "refit")
    refits = {trial.number for trial in task.trials() if trial.refit_of is not None}
    assert {member["trial"] for member in model.manifest["members"]} == refits
    assert is_seen(model, task.data.examples("test")).all()
    assert "before the refit" in verdict(task.outcome())[-1]
    assert tunery.evaluate(model, tiny.tickets(200, seed=1), quiet=True)["accuracy"] > 0.8


def test_repeats_give_a_mean_and_a_spread(tasks):
    scores = [tasks[0].task(f"repeated.split{n}").outcome()["test"] for n in (1, 2)]
    (repeat,) = tasks[1]["repeats"]
    assert (repeat["mean"], repeat["spread"]) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    assert len(tasks[0].task("repeated.split1").trials()[0].fit_scores) == 2


def test_one_of_several_tasks_must_be_named(tasks):
    with pytest.raises(tunery.InputError, match="--task"):
        tunery.load(tasks[0].path)


def test_the_api_twice_in_one_process_and_an_ensemble_across_runs(finished, run_copy):
    import datasets

    frame, environment = tiny.tickets(), dict(os.environ)
    reordered = datasets.Dataset.from_pandas(frame.iloc[::-1].assign(label=lambda it: it.label.str.upper()))
    first = tunery.run(reordered, families=["ngram"], trials=2, name="tickets", quiet=True)
    numbered = frame.assign(label=frame.label.map({"billing": 10, "delivery": 2, "login": 3}))
    second = tunery.run(numbered, families=["ngram"], trials=1, quiet=True)
    assert (first.model.predict(["late parcel"]), second.model.predict(["late parcel"])) == (["DELIVERY"], [2])
    assert environment.items() <= os.environ.items()

    both = tunery.ensemble(run_copy, first, method="average")
    task = both.folder.task()
    assert len(task.trials()) == 10
    for adopted in task.trials()[8:]:  # a wrongly aligned row would change the score
        assert task.metric(
            task.data.problem.targets(task.selection_rows), task.validation_predictions(adopted)
        ) == pytest.approx(adopted.score)
    assert tunery.evaluate(both.model, task.data.table("test"))["macro_f1"] == pytest.approx(task.outcome()["test"])
    with pytest.raises(tunery.InputError, match="differ in their classes"):
        tunery.ensemble(run_copy, second)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_an_extended_run_stays_on_loopback(finished, run_copy):
    hidden = ("PYTEST", "CI", "HF_HUB_OFFLINE", "MLFLOW")  # libraries keep quiet when they see these
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmmsg", "-o", "trace"]
    subprocess.run(trace + command(*finished.arguments, "--trials", 10), env=environment, check=True, timeout=300)
    found = re.findall(r'inet_addr\("(.+?)"\)|inet_pton\(AF_INET6, "(.+?)"', Path("trace").read_text())
    addresses = {ipaddress.ip_address((four or six).removeprefix("::ffff:")) for four, six in found}
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    trials = RunFolder(run_copy).task().trials()
    assert (len(trials), trials[:8]) == (10, RunFolder(finished.path).task().trials())


def test_help_imports_nothing_heavy():
    code = "import sys; from tunery.cli import app; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "pydantic", "torch", "ray", "mlflow"} & set(modules)


def test_the_first_model_is_calibrated_like_the_last(run_copy):
    run = RunFolder(run_copy)
    task = run.task()
    export_first_model(run, task)
    model, (targets, _) = tunery.load(task.model), task.data.problem.truth(task.selection_rows)
    raw = task.validation_predictions(next(it for it in task.trials() if it.usable and task.has_weights(it)))
    served = model.predict_proba(task.data.table("validation"))
    assert log_loss(targets, served) < log_loss(targets, raw)
