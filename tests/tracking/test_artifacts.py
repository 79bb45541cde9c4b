"""Nothing takes a working model's place before it has loaded and predicted."""

import os
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient
from safetensors.numpy import save_file

import tunery
from tracking.records import mirrored
from tunery.cluster.job import _deliver
from tunery.pipeline.conclusion import conclude
from tunery.store import verification
from tunery.store.run_folder import RunFolder, Status
from tunery.tracking import promotion
from tunery.tracking.client import connect

TEXT = "refund my invoice charge"
CHAMPION = "models:/tickets@champion"


def cut_short(file):
    content = file.read_bytes()
    file.unlink()  # its other names keep the whole
    file.write_bytes(content[: len(content) // 2])


def mismatch(file):
    """A whole file, from which no model can be restored."""
    file.unlink()
    save_file({"other": np.zeros(1)}, file)


def registry():
    return connect(f"sqlite:///{Path.cwd()}/tunery-runs/mlflow.db")


def stored_weights(version):
    source = registry().get_model_version("tickets", version).source
    return next(Path(source.removeprefix("file://")).glob("data/model/members/*"))


@pytest.fixture
def challenger(project_copy):
    """The run with a new ensemble, whose earlier one holds the alias."""
    tunery.Run("run").promote("tickets")
    run = tunery.ensemble("run", method="average")
    assert run.model.manifest["id"] != tunery.load(CHAMPION).manifest["id"]
    return run


@pytest.mark.parametrize("damage", [cut_short, mismatch, os.remove])
def test_a_damaged_model_is_neither_promoted_nor_delivered(challenger, cli, damage):
    folder = challenger.folder.task().model
    damage(next(folder.glob("members/*")))
    error = cli("promote", "run", "--name", "tickets", "--force", code=2).err
    assert str(folder) in error and error.count("\n") == 1
    with pytest.raises(tunery.InputError, match="damaged"):
        _deliver(challenger.path, registry().tracking_uri)
    assert len(registry().search_model_versions()) == 1
    assert sum("tunery.model" in it.data.tags for it in mirrored(registry(), "run", "ensemble")) == 1


def test_a_copy_that_is_damaged_on_its_way_gets_no_alias(challenger, cli, monkeypatch):
    send = MlflowClient.log_artifacts

    def lossy(client, run_id, folder, name):
        cut_short(next(Path(folder).glob("data/model/members/*")))
        send(client, run_id, folder, name)

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", lossy)
        assert "damaged" in cli("promote", "run", "--name", "tickets", "--force", code=2).err
    assert len(registry().search_model_versions()) == 1
    assert challenger.promote("tickets", force=True).version == 2
    assert tunery.load(CHAMPION).predict(TEXT) == ["billing"]


def test_a_damaged_version_is_not_rolled_back_to_and_is_mended_from_its_run(challenger, cli):
    challenger.promote("tickets", force=True)
    cut_short(stored_weights(2))
    assert "already holds" in challenger.promote("tickets").reason
    cut_short(stored_weights(1))
    assert "delete version 1" in cli("rollback", "tickets", code=2).err
    assert tunery.load(CHAMPION).predict(TEXT) == ["billing"]


@pytest.mark.parametrize(
    ("module", "step"), [(verification, "copystat"), (promotion, "upload"), (promotion, "InFolder")]
)
def test_an_ensemble_during_a_promotion_leaves_both_whole(project_copy, monkeypatch, module, step):
    models, real = [tunery.load("run")], getattr(module, step)

    def overtaken(*arguments):
        monkeypatch.setattr(module, step, real)
        models.append(tunery.ensemble("run", method="average").model)
        return real(*arguments)

    monkeypatch.setattr(module, step, overtaken)
    tunery.Run("run").promote("tickets")
    champion, by_id = tunery.load(CHAMPION), {model.manifest["id"]: model for model in models}
    assert len(by_id) == 2
    np.testing.assert_array_equal(champion.predict_proba(TEXT), by_id[champion.manifest["id"]].predict_proba(TEXT))
    (sweep,) = mirrored(registry(), "run", "sweep")
    current = registry().get_run(sweep.data.tags["tunery.ensemble_runs"])
    assert current.data.tags["tunery.key"].endswith(models[1].manifest["id"])


@pytest.mark.parametrize("damage", [cut_short, mismatch])
@pytest.mark.parametrize("options", [[], ["--out", "merged"]])
def test_ensemble_keeps_the_working_model(project_copy, cli, damage, options):
    before = tunery.load("run").manifest["id"]
    for file in Path("run").glob("tasks/*/trials/*/*.safetensors"):
        damage(file)
    assert "damaged" in cli("ensemble", "run", "--method", "average", *options, code=2).err
    assert tunery.load("run").manifest["id"] == before
    assert not Path("merged").exists()


@pytest.mark.parametrize("files", ["tasks/*/trials/*/*.safetensors", "backbones/*/model.safetensors"])
def test_a_runs_own_conclusion_names_a_file_that_is_cut_short(run_copy, files):
    run = RunFolder(run_copy)
    run.save_status(Status("running"))
    task = run.task()
    task.settings.method = "average"  # so that a pretrained model is among the members
    task.model.rename("earlier")
    for file in run_copy.glob(files):
        cut_short(file)
    with pytest.raises(tunery.InputError, match=rf"{run_copy}/\S+safetensors is damaged"):
        conclude(run, task)
    assert not task.model.exists()
