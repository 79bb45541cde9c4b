"""What lets a short budget go to training."""

import shutil
import subprocess
import sys

import pytest

from tunery.search.hardware import Hardware
from tunery.search.placement import Placement
from tunery.search.short_budget import widen_for_short_budget
from tunery.store import backbones
from tunery_trainables.encoders.backbone import Backbone


def test_the_driver_plans_the_default_search_without_torch_or_scikit_learn(planned):
    script = f"""
import sys
from tunery.execution import tuning
task = tuning.RunFolder({str(planned().run.path)!r}).task()
assert tuning.TaskSearch(task, tuning.Placement(1, 0, None, 1e11, 1e11), 0).next_trial(60)
print([name for name in ("torch", "transformers", "sklearn") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(("seconds", "cores", "cpus"), [(10_000, 8, 1), (75, 8, 4), (75, 9, 4), (75, 2, 2), (10, 8, 1)])
def test_workers_widen_until_one_fine_tuning_fits(seconds, cores, cpus, planned):
    slow = Placement(1, 0, None, training_flops=6e6, prediction_flops=6e6)
    assert widen_for_short_budget(slow, planned().task, Hardware([{"CPU": cores}]), seconds).cpus == cpus


def test_a_hub_revision_is_converted_once(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(backbones, "user_cache_path", lambda name: tmp_path / "cache")
    first, second = (shutil.copytree(tiny_model(), tmp_path / "snapshots" / revision) for revision in ("a1", "b2"))
    backbones.add_backbone("team/model", first, tmp_path / "one")
    weights = (tmp_path / "one/model.safetensors").read_bytes()
    shutil.rmtree(tmp_path / "one")
    backbones.add_backbone("team/model", second, tmp_path / "two")
    load = backbones._load
    monkeypatch.setattr(backbones, "_load", None)
    backbones.add_backbone("team/model", first, tmp_path / "three")
    assert [Backbone.load(tmp_path / name).revision for name in ("two", "three")] == ["b2", "a1"]
    assert (tmp_path / "three/model.safetensors").read_bytes() == weights

    monkeypatch.setattr(backbones, "_load", load)
    for file in tmp_path.glob("cache/backbones/*/tokenizer.json"):
        file.unlink()
    backbones.add_backbone("team/model", first, tmp_path / "four")
    assert (tmp_path / "four/tokenizer.json").exists()


def test_a_users_own_folder_is_never_cached_and_a_broken_cache_is_no_error(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(backbones, "user_cache_path", lambda name: tmp_path / "cache")
    own = shutil.copytree(tiny_model(), tmp_path / "snapshots/best")
    backbones.add_backbone(str(own), own, tmp_path / "one")
    assert not (tmp_path / "cache").exists()
    (tmp_path / "cache").write_text("a file, where a folder should be")
    backbones.add_backbone("team/model", shutil.copytree(tiny_model(), tmp_path / "snapshots/a1"), tmp_path / "two")
    assert Backbone.load(tmp_path / "two").revision == "a1"
