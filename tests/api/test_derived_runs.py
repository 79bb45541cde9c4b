import pytest

import tunery
from tunery.store.files import write_json
from tunery.store.run_folder import RunFolder


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    for module in ("combining", "compressing"):
        monkeypatch.setattr(f"tunery.api.{module}.mirror_once", lambda *_: None)


def inodes(path):
    return {file.stat().st_ino for file in path.rglob("*")}


@pytest.mark.parametrize(("command", "options"), [("ensemble", {}), ("compress", {"budget": 20, "onnx": True})])
def test_a_derived_run_is_private_and_shares_no_file_with_its_source(command, options, run_copy, one_thread):
    made = getattr(tunery, command)(run_copy, out="made", **options)
    assert list(made.path.glob("backbones/*/model.safetensors"))
    assert not inodes(made.path) & inodes(run_copy)
    assert not made.path.stat().st_mode & 0o077


def test_a_new_ensemble_marks_a_format_1_run_as_format_2(run_copy):
    write_json(run_copy / "run.json", RunFolder(run_copy).manifest | {"format": 1})
    assert tunery.ensemble(run_copy).folder.manifest["format"] == 2
