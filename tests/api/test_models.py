import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import tunery
from trained import made_up, trained
from tunery.api.models import finetuned_member, predict_file
from tunery.api.types import ReadKeys
from tunery.data.settings import ReadOptions
from tunery_trainables.families.finetune import Finetune


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_up(100).to_csv("in.csv", index=False)
    model = trained(tmp_path / "run", made_up(100)).model.folder
    Path("link.csv").symlink_to("in.csv")
    Path("hard.csv").hardlink_to("in.csv")
    Path("model").symlink_to(model)
    Path("weights.csv").symlink_to(next(model.glob("members/*")))
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_predictions_replace_no_input_and_no_part_of_the_model(home, cli):
    before = contents(home)
    inputs = ["in.csv", home / "in.csv", "missing/../in.csv", "link.csv", "hard.csv"]
    for out in [*inputs, "model/model.json", "model/new.csv", "weights.csv", "run/run.json", "run/ledger.jsonl"]:
        assert "Choose another --out" in cli("predict", "run", "in.csv", "--out", out, code=2).err
    cli("predict", "model", "link.csv", "--out", "in.csv", code=2)
    assert contents(home) == before
    for _ in range(2):
        cli("predict", "run", "in.csv", "--out", "run/predictions.csv")


def test_a_submission_replaces_no_input(home, cli):
    manifest = Path("model/model.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"published": "comve-a"}))
    made_up(10).assign(id=range(10)).to_csv(name := "subtaskA_answers.csv", index=False)
    before = contents(home)
    for out in ([], ["--out", "."], ["--out", name], ["--out", "model"]):
        assert "Choose another --out" in cli("predict", "run", name, "--submission", *out, code=2).err
    assert contents(home) == before


def test_predictions_are_not_appended_to_their_input(home, monkeypatch):
    with Path("in.csv").open("a") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        with pytest.raises(tunery.InputError, match="Standard output goes to"):
            predict_file(tunery.load("run"), "in.csv", None)


class Slower(Finetune):
    @classmethod
    def starts(cls, workload):
        return [{"epochs": 20}]


def test_a_plug_in_may_be_a_fine_tuned_member_and_a_bi_encoder_is_none(tiny_backbone, monkeypatch):
    monkeypatch.setitem(sys.modules, "own_families", SimpleNamespace(Slower=Slower))
    folder = tiny_backbone().folder
    members = [{"family": family, "backbone": folder.name} for family in ("ngram", "siamese", "own_families:Slower")]
    assert finetuned_member(SimpleNamespace(folder=folder.parent, manifest={"members": members}), None) == 2


def test_the_reading_keywords_are_the_reading_options():
    assert ReadKeys.__annotations__ == {name: field.annotation for name, field in ReadOptions.model_fields.items()}
