"""Bad input gets one line before any training, and leaves nothing behind."""

import json
import shutil
from pathlib import Path

import pytest

import tiny
from tunery.store.run_folder import writing


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.tickets().to_csv("data.csv", index=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "There is no file"),
        (["absent.yaml"], "Cannot read absent.yaml"),
        (["data.csv", "--label", "lable"], "Did you mean 'label'"),
        (["one.csv"], "one class"),
        (["data.csv", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["data.csv", "--model", "nobody/nothing"], "Cannot get the model 'nobody/nothing'"),
        (["data.csv", "--model", "./absent"], "does not exist"),
        (["data.csv", "--model", "broken"], "Cannot load the model"),
        (["data.csv", "--address", "local", "--dry-run"], "Leave it out"),
        (["data.csv", "--budget", "soon"], "write a time such as"),
        (["data.csv", "--tracking-uri", "./mlruns"], "MLflow cannot track to"),
    ],
)
def test_one_line_names_the_cause(cli, tiny_model, arguments, message):
    tiny.tickets().assign(label="same").to_csv("one.csv", index=False)
    shutil.copytree(tiny_model(), "broken")
    Path("broken/model.safetensors").write_bytes(b"cut short")
    said = cli("run", *arguments, "--out", "run", code=2)
    assert said.err.splitlines()[-1].startswith("Error: ")
    assert message in said.err.splitlines()[-1]
    assert not said.out
    assert not Path("run").exists()


def test_a_folder_that_is_no_run_is_never_overwritten(cli):
    assert "is not a run folder" in cli("run", "data.csv", "--out", ".", code=2).err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_second_driver_is_refused(cli):
    with writing(Path("run")):
        assert "Another tunery is writing" in cli("run", "data.csv", "--out", "run", code=2).err


def test_a_dry_run_says_what_it_understood_and_writes_nothing(cli, tiny_model):
    said = cli("run", "data.csv", "--model", tiny_model(), "--dry-run", "--json")
    for topic in (
        "Rows:",
        "Columns:",
        "Task:",
        "Classes:",
        "Metric: macro_f1",
        "Language:",
        "Hardware:",
        "of texts cut",
    ):
        assert topic in said.err
    assert json.loads(said.out)["tasks"][0]["classes"] == list(tiny.TOPICS)
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_default_model_that_cannot_be_had_is_skipped(cli, monkeypatch):
    monkeypatch.setattr("tunery.pipeline.preparation.default_models", lambda *_: ["nobody/nothing"])
    (warning,) = json.loads(cli("run", "data.csv", "--dry-run", "--json").out)["warnings"]
    assert warning.startswith("Skipped a default model")
    cli("run", "data.csv", "--dry-run", "--strict", code=2)
