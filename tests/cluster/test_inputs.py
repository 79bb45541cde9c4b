"""What is packed for a cluster."""

import json
import os
from pathlib import Path

import datasets
import pytest

import tiny
from tunery.cluster import archive
from tunery.cluster.inputs import Inputs
from tunery.common.code_bundle import plugin_modules
from tunery.data import hub
from tunery.data.prepare import prepare
from tunery.execution.ray_start import driver_environment
from tunery.sweep import Sweep, load_sweep


def delivered(sweep, tmp_path, monkeypatch):
    """The sweep as the head reads it."""
    (scratch := tmp_path / "scratch").mkdir()
    for folder in archive.pack(Inputs(scratch).gather(sweep, []), {}, scratch):
        monkeypatch.syspath_prepend(folder.parent)
    archive.unpack(tmp_path / "head")
    return load_sweep(tmp_path / "head" / "sweep.yaml", {})


def fingerprints(sweep):
    return {name: prepare(task).fingerprints() for name, task in sweep.each_task().items()}


def test_files_of_one_name_and_hub_data_sets_arrive_as_the_same_tasks(tmp_path, monkeypatch):
    parts = {"train": tiny.tickets(300), "test": tiny.tickets(50, seed=1)}
    on_hub = datasets.DatasetDict({split: datasets.Dataset.from_pandas(rows) for split, rows in parts.items()})
    monkeypatch.setattr(hub, "load", lambda name: on_hub)
    monkeypatch.setattr(archive, "PIECE_BYTES", 10_000)
    tasks = [{"data": "hf:acme/tickets"}]
    for seed in (1, 2):
        (tmp_path / str(seed)).mkdir()
        tiny.tickets(300, seed).to_csv(file := tmp_path / str(seed) / "rows.csv", index=False)
        tasks.append({"name": f"own{seed}", "data": str(file)})
    sweep = Sweep(tasks=tasks, split_seed=3, seed=5)
    expected, there = fingerprints(sweep), delivered(sweep, tmp_path, monkeypatch)
    monkeypatch.delattr(hub, "load")
    assert (fingerprints(there), there.seed) == (expected, 5)
    assert all(Path(task.data).is_relative_to(tmp_path / "head") for task in there.tasks)


def test_folders_arrive_as_the_same_tasks(tmp_path, monkeypatch):
    rows = tiny.tickets(60)
    datasets.DatasetDict(train=datasets.Dataset.from_pandas(rows)).save_to_disk(tmp_path / "saved")
    for number, text, label in rows.itertuples():
        (tmp_path / "texts" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "texts" / label / f"{number}.txt").write_text(text)
    sweep = Sweep(tasks=[{"data": str(tmp_path / name)} for name in ("saved", "texts")])
    there = delivered(sweep, tmp_path, monkeypatch)
    assert fingerprints(there) == fingerprints(sweep)
    assert all(Path(task.data).is_relative_to(tmp_path / "head") for task in there.tasks)


@pytest.mark.skipif("TUNERY_DATA" not in os.environ, reason="needs the published files")
def test_a_published_task_takes_its_files_along(tmp_path, monkeypatch):
    sweep = Sweep(data="comve-a")
    expected, there = fingerprints(sweep), delivered(sweep, tmp_path, monkeypatch)
    monkeypatch.setenv("TUNERY_DATA", str(tmp_path / "head" / "published"))
    monkeypatch.delattr("urllib.request.urlopen")
    assert fingerprints(there) == expected


def test_a_published_file_that_was_placed_by_hand_goes_along_too(tmp_path, monkeypatch):
    rows = [f"hot,cold,It was {'very ' * n}hot and then cold.,{n % 2}" for n in range(60)]
    (folder := tmp_path / "own" / "cont2lex").mkdir(parents=True)
    (folder / "cont2lex.csv").write_text("\n".join(["w1,w2,context,label", *rows]))
    monkeypatch.setenv("TUNERY_DATA", str(folder.parent))
    sweep = Sweep(data="cont2lex", near_duplicates=False)
    expected, there = fingerprints(sweep), delivered(sweep, tmp_path, monkeypatch)
    monkeypatch.setenv("TUNERY_DATA", str(tmp_path / "head" / "published"))
    monkeypatch.delattr("urllib.request.urlopen")
    assert fingerprints(there) == expected


def test_plugins_travel_with_what_they_import_and_libraries_stay(tmp_path, monkeypatch):
    (package := tmp_path / "own_package").mkdir()
    (package / "__init__.py").write_text("import json, numpy\nfrom own_helper import x\n")
    for name in ("own_helper.py", "own_metric.py", "own_unused.py", "own_package/.env"):
        (tmp_path / name).write_text("x = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    tasks = [{"metric": "own_metric:score"}, {"metric": "sklearn.metrics:f1_score"}]
    sweep = {"data": "own_unused:train", "families": {"own_package.sub:Family": {}}, "tasks": tasks}
    assert plugin_modules(sweep) == ["own_package", "own_metric", "sklearn", "own_helper"]

    driver_environment(tmp_path / "scratch", "127.0.0.1:6379", sweep)
    sent = {path.name for path in (tmp_path / "scratch/code").iterdir() if path.suffix != ".dist-info"}
    assert sent == {"tunery", "tunery_trainables", "own_package", "own_metric.py", "own_helper.py"}
    assert not list((tmp_path / "scratch").rglob(".env"))

    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps({"runtime_env": {"working_dir": "gcs://x.zip"}}))
    driver_environment(tmp_path / "in_job", "auto", sweep)
    assert not (tmp_path / "in_job").exists()
