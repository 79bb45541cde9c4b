"""With any one file of a run cut short or gone, a command names it, or else gives what it always did."""

import os
import shutil
import time
from pathlib import Path

import pytest

import tunery
from tunery.common.budget import Budget
from tunery.common.errors import InputError
from tunery.pipeline.conclusion import conclude
from tunery.pipeline.preparation import add_models, open_run, read_tasks
from tunery.report.page import render
from tunery.report.progress import Progress
from tunery.search.hardware import Hardware
from tunery.store.run_folder import RunFolder, writing
from tunery.sweep import load_sweep


def leaderboard(path, settings):
    return tunery.Run(path).trials()


def report(path, settings):
    return render(RunFolder(path))


def ensemble(path, settings):
    return chosen(tunery.ensemble(path).path)


def resume(path, settings):
    """All but the search, which has no trial left to run."""
    sweep = load_sweep(None, settings)
    with writing(path):
        run = open_run(path, sweep, *read_tasks(sweep, {}))
        add_models(run, sweep, Hardware([{"CPU": 2, "memory": 16e9}]), Budget(600, time.time()), Progress(quiet=True))
        conclude(run, run.task())
    return chosen(path)


def chosen(path):
    run = tunery.Run(path)
    return run.summary()["tasks"][0]["members"], run.model.predict_proba(["refund please"]).round(4).tolist()


def files_of(run):
    """Of the trials, one member's stand for all."""
    member = run.task().trial_path(run.task().members()[0])
    files = [it for it in run.path.rglob("[!.]*") if it.is_file() and (it.parent == member or "trials" not in it.parts)]
    # A report does without the review's advice, and so differs.
    return sorted(file.relative_to(run.path) for file in files if file.name != "review.json")


@pytest.mark.parametrize("damage", ["truncated", "missing"])
@pytest.mark.parametrize("command", [leaderboard, report, ensemble, resume])
def test_a_damaged_file_is_named_or_not_needed(command, damage, finished, tmp_path, monkeypatch):
    monkeypatch.setattr("tunery.api.combining.mirror_once", lambda *_: None)  # it would take seconds for each file
    monkeypatch.chdir(tmp_path)
    original, path = RunFolder(finished.path), tmp_path / "run"
    settings, faults = original.manifest["sweep"], []
    expected = command(shutil.copytree(original.path, path), settings)
    for file in files_of(original):
        shutil.rmtree(path)
        shutil.copytree(original.path, path)
        named = file
        if damage == "truncated":
            os.truncate(path / file, (path / file).stat().st_size // 2)
        elif file == Path("status.json") or file.match("trials/*/*.safetensors"):  # a sound run may lack these too
            continue
        else:
            (path / file).unlink()
            named = file.parent if "trials" in file.parts else file
        try:
            if command(path, settings) != expected:
                faults.append(f"{file}: another result")
        except InputError as error:
            if str(named) not in str(error) or "\n" in str(error):
                faults.append(f"{file}: {error}")
    assert not faults
