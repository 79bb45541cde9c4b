import json
import os
import re
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import tiny
import tunery
from commands import tunery_json
from tracking.records import mirrored


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One sweep whose tasks are the holders and challengers of all these tests."""
    home = tmp_path_factory.mktemp("challengers")
    rows = tiny.tickets(3600)
    first = rows[:3000]
    tables = {
        "first": first,
        "grown": rows,
        "worse": first,
        "renamed": first.replace({"login": "access"}),
        "noise": tiny.tickets(800, noise=1),
        "numbered": first.assign(label=first.label.factorize()[0] / 2),
    }
    for name, table in tables.items():
        table.to_csv(home / f"{name}.csv", index=False)
    own = {"worse": {"max_rows": 12}, "numbered": {"regression": True}}
    tasks = [{"data": f"{name}.csv"} | own.get(name, {}) for name in tables]
    sweep = {"tasks": tasks, "families": "ngram", "trials": 1, "workers": 1, "near_duplicates": False}
    (home / "sweep.yaml").write_text(json.dumps(sweep))
    tunery_json("run", "sweep.yaml", "--out", "run", cwd=home)
    return home


@pytest.fixture
def promote(models, client, cli):
    def call(task, *options, code=0):
        done = cli("promote", models / "run", "--task", task, "--name", "tickets", "--json", *options, code=code)
        return done.err if code else json.loads(done.out)

    return call


def holder(client, alias="champion"):
    return client.get_model_version_by_alias("tickets", alias)


def test_a_version_records_where_it_came_from_and_is_made_once(promote, client, models):
    assert promote("first")["version"] == 1
    version, model = holder(client), tunery.load(models / "run", "first")
    assert json.loads(version.tags["tunery.test"]) == model.manifest["outcome"]["test"]
    assert json.loads(version.tags["tunery.fingerprints"]) == model.manifest["fingerprints"]
    assert [member["family"] for member in json.loads(version.tags["tunery.members"])] == ["ngram"]
    assert client.get_run(version.run_id).data.tags["tunery.task"] == "first"
    assert version.tags["tunery.sweep_run"] == mirrored(client, models / "run", "sweep")[0].info.run_id
    assert "already holds" in promote("first")["reason"]
    assert promote("first", "--alias", "staging")["version"] == 1
    assert len(client.search_model_versions()) == 1
    assert list(Path().iterdir()) == [Path("tunery-runs")]


def test_a_worse_challenger_is_refused_unless_forced_and_can_be_rolled_back(promote, client, cli):
    promote("first")
    refusal = promote("worse", code=3)
    figures = re.search(r"worse\. .* is (\S+) and the holder's (\S+) .* interval (\S+) to (\S+)\)", refusal)
    challenger, held, low, high = map(float, figures.groups())
    assert low < challenger - held < high < 0
    assert len(client.search_model_versions()) == 1

    assert promote("worse", "--force")["previous"] == 1
    assert int(holder(client).version) == 2
    assert "is version 1" in cli("rollback", "tickets").out
    assert int(holder(client).version) == 1
    assert "nothing to go back to" in cli("rollback", "tickets", code=2).err


def test_a_retrain_on_a_grown_file_is_compared_and_promoted(promote, models):
    promote("first")
    assert "may be worse by over the margin" in promote("grown", "--margin", 0, code=3)
    promotion = promote("grown")
    assert (promotion["version"], promotion["previous"]) == (2, 1)
    assert int(re.match(r"On (\d+) rows that neither has seen", promotion["reason"])[1]) > 400

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/tunery-runs/mlflow.db")
    try:
        versions = [mlflow.pyfunc.load_model(f"models:/tickets/{number}") for number in (1, 2)]
    finally:
        mlflow.set_tracking_uri(None)
    texts = tiny.tickets(20, seed=9)[["text"]]
    for version, task in zip(versions, ("first", "grown"), strict=True):
        expected = tunery.load(models / "run", task).predict_proba(texts)
        assert (version.predict(texts).iloc[:, 1:].to_numpy() == expected).all()


def test_refusals_give_their_reason(promote, models):
    assert "majority class" in promote("noise", code=3)
    promote("first")
    assert "classes have changed" in promote("renamed", code=3)
    assert "classes have changed" in promote("numbered", code=3)
    seen = tunery.Run(models / "run").folder.task("first").data.table("train")
    pd.concat([seen, tiny.tickets(5, seed=9)]).to_csv("seen.csv", index=False)
    assert "Too few clean rows: only 5 of" in promote("grown", "--data", "seen.csv", code=3)


def test_bad_names_get_one_line(promote, client, cli):
    assert "alias 'latest'" in promote("first", "--alias", "latest", code=2)
    assert "cannot name a model" in promote("first", "--name", "a/b", code=2)
    assert "There is no models:/tickets@champion" in cli("rollback", "tickets", code=2).err
    assert "has no runs:/abc" in cli("promote", "runs:/abc", "--name", "tickets", code=2).err
    assert "s3cret" not in cli("rollback", "tickets", "--tracking-uri", "me:s3cret@host:5000", code=2).err


def test_the_callers_mlflow_session_is_left_alone(models, client, empty_database, tmp_path):
    (tmp_path / "own.db").write_bytes(empty_database.read_bytes())
    mlflow.set_tracking_uri(own := f"sqlite:///{tmp_path}/own.db")
    try:
        with mlflow.start_run() as active:
            before = dict(os.environ)
            tunery.Run(models / "run", client.tracking_uri).promote("amounts", task="numbered")
            assert tunery.load("models:/amounts@champion", tracking_uri=client.tracking_uri).problem.kind == "number"
            assert (mlflow.active_run(), mlflow.get_tracking_uri(), dict(os.environ)) == (active, own, before)
        assert len(mlflow.search_runs(search_all_experiments=True)) == 1
    finally:
        mlflow.set_tracking_uri(None)
