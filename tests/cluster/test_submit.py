import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import constants

import tiny
import tunery
from tracking import servers
from tracking.records import files_holding
from tunery.cluster import archive
from tunery.store.run_folder import RunFolder
from tunery.tracking.client import talking_to

PLUGIN = """
from tunery.cluster import archive
from tunery_trainables.families.ngram import Ngram
from sent_neighbour import STRENGTH

class Own(Ngram):
    @classmethod
    def starts(cls, workload):
        return [{"c": STRENGTH}]
"""


def cache_as_hub_model(name, folder, cache):
    repository, revision = cache / f"models--{name.replace('/', '--')}", "a" * 40
    shutil.copytree(folder, repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(revision)


def test_a_sweep_goes_out_as_a_job_and_comes_back_through_mlflow(
    head, add_worker, tiny_model, cli, pytestconfig, monkeypatch
):
    server, worker = servers.team_server(pytestconfig), add_worker(gpus=1)
    Path(".gitignore").write_text("*\n")
    tiny.tickets().to_csv("tickets.csv", index=False)
    Path("sent_plugin.py").write_text(PLUGIN)
    Path("sent_neighbour.py").write_text("STRENGTH = 2.0\n")
    shutil.copytree(tiny_model(), "local-bert")
    cache_as_hub_model("acme/bert", tiny_model(), Path("hub").absolute())
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr(archive, "PIECE_BYTES", 200_000)
    recipes = [{"name": "own", "family": "sent_plugin:Own"}]
    recipes += [{"name": model, "family": "probe", "model": model} for model in ("local-bert", "acme/bert")]
    Path("sweep.yaml").write_text(json.dumps({"data": "tickets.csv", "recipes": recipes, "trials": 3}))
    uri, place = servers.address(server.port), ["--address", head.url]

    job = cli("submit", "sweep.yaml", *place, "--tracking-uri", uri, "--detach").out.strip()
    followed = cli("submit", "--attach", job, *place, "--json")
    summary = json.loads(followed.out)
    assert (summary["status"], summary["trials"]["finished"]) == ("finished", 3), followed.err
    assert "Trial 2 (" in followed.err
    assert f"tunery promote runs:/{summary['mlflow_run_id']} " in cli("submit", "--attach", job, *place).out
    on_head = RunFolder(summary["run"])
    assert on_head.path.is_relative_to(head.folder)
    assert "acme/bert" in on_head.task().plan.backbones
    assert [trial.gpus for trial in on_head.ledger.trials()] == [0, 0.25, 0.25]
    assert not list(worker.folder.rglob("*.piece"))
    assert servers.PASSWORD_MARK not in followed.out + followed.err
    assert not files_holding(servers.PASSWORD_MARK, head.folder) + files_holding(servers.PASSWORD_MARK, worker.folder)

    promote = ["promote", f"runs:/{summary['mlflow_run_id']}", "--name", "submitted", "--tracking-uri", uri]
    assert "better than the majority class" in cli(*promote).out
    monkeypatch.syspath_prepend(Path.cwd())
    model = tunery.load("models:/submitted@champion", tracking_uri=uri)
    scores = tunery.evaluate(model, on_head.task().data.table("test"))
    assert scores["macro_f1"] == pytest.approx(summary["tasks"][0]["test"])

    # Against a holder, the sweep's own file stands in for the test rows that MLflow does not have.
    with talking_to(uri) as client:
        client.set_model_version_tag("submitted", "1", "tunery.model", "an earlier model")
    assert "--data" in cli(*promote, code=3).err
    compared = cli(*promote, "--data", "tickets.csv", "--margin", 0.1)
    assert f"On {scores['rows']} rows that neither has seen" in compared.out


def test_mistakes_get_one_line(head, cli, monkeypatch):
    tiny.tickets().to_csv("tickets.csv", index=False)
    Path("sweep.yaml").write_text("data: tickets.csv\nlabel: intent\n")
    place, mlflow = ["--address", head.url], ["--tracking-uri", head.url]
    with closing(servers.Relay(0)) as dead:
        pass
    for arguments, code, message in [
        (["sweep.yaml", *place], 2, "comes back through MLflow"),
        (["sweep.yaml", *place, *mlflow], 2, "'intent'"),
        (["tickets.csv", *place, *mlflow], 2, "is no sweep file"),
        (place, 2, "either a sweep file"),
        (["--attach", "nothing", *place], 2, "has no job nothing"),
        (["sweep.yaml", "--address", head.address], 2, "Jobs API's address"),
        (["sweep.yaml", "--address", f"http://me:s3cret@127.0.0.1:{dead.port}"], 1, "answers at http://127.0.0.1"),
    ]:
        error = cli("submit", *arguments, code=code).err.splitlines()[-1]
        assert error.startswith("Error: ") and message in error
