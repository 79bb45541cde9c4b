import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pandas as pd
import pytest
from mlflow import MlflowClient

import tiny
import tunery
from commands import tunery_json
from tracking import servers
from tracking.records import mirrored
from tunery.tracking import locking, promotion
from tunery.tracking.client import connect
from tunery.tracking.registry import Registered


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One sweep whose tasks are the holders and challengers of all these tests."""
    home = tmp_path_factory.mktemp("challengers")
    rows = tiny.tickets(3600)
    first = rows[:3000]
    hidden = "|".join(f"{tiny.TOPICS['delivery']} {tiny.TOPICS['login']}".split())
    blind = first.assign(text=first.text.str.replace(hidden, "", regex=True))  # to two of the three classes
    tiny.tickets(500, seed=5).to_csv(home / "fresh.csv", index=False)
    tables = {
        "first": first,
        "grown": rows,
        "worse": blind,
        "twin": blind,
        "renamed": first.replace({"login": "access"}),
        "noise": tiny.tickets(800, noise=1),
        "numbered": first.assign(label=first.label.factorize()[0] / 2),
    }
    for name, table in tables.items():
        table.to_csv(home / f"{name}.csv", index=False)
    own = {"worse": {"test": "fresh.csv"}, "twin": {"test": "fresh.csv"}, "numbered": {"regression": True}}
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


@pytest.fixture(params=["embedded", "server"])
def shared(request, models, client, monkeypatch):
    """A registry of each kind, and a name that is new to it."""
    if request.param == "server":
        server = servers.team_server(request.config)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", servers.USER)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", servers.PASSWORD)
        client = connect(server.url)
    name = re.sub(r"\W", "_", request.node.name)

    def holding_task():
        return client.get_run(client.get_model_version_by_alias(name, "champion").run_id).data.tags["tunery.task"]

    def promote(task, **options):
        return tunery.Run(models / "run").promote(name, task, **options)

    return SimpleNamespace(client=client, name=name, promote=promote, holding_task=holding_task)


def overtake(monkeypatch, rival):
    """The rival's whole command runs just before the next command takes the lock."""

    def late(*arguments):
        monkeypatch.setattr(promotion, "locked", locking.locked)
        rival()
        return locking.locked(*arguments)

    monkeypatch.setattr(promotion, "locked", late)


@pytest.fixture
def impatient(monkeypatch):
    """Each pause in waiting for the lock is a whole lease, and takes no time."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.sleep = lambda _: setattr(clock, "now", clock.now + locking.LEASE + 1)
    monkeypatch.setattr(locking, "time", clock)
    return clock


@pytest.mark.parametrize("old_holder", [None, "twin"])
def test_an_overtaken_promotion_meets_the_new_holder(shared, monkeypatch, old_holder):
    if old_holder:
        shared.promote(old_holder, force=True)
    overtake(monkeypatch, lambda: shared.promote("first"))
    with pytest.raises(tunery.PromotionRefused, match="worse"):
        shared.promote("worse", margin=0.5)
    assert shared.holding_task() == "first"
    assert len(Registered(shared.client, shared.name).versions()) == 1 + bool(old_holder)


def test_two_rollbacks_at_once_go_back_one_holder(shared, monkeypatch):
    for task in ("twin", "first", "worse"):
        shared.promote(task, force=True)
    overtake(monkeypatch, lambda: tunery.rollback(shared.name))
    with pytest.raises(tunery.RunFailed, match="has just moved"):
        tunery.rollback(shared.name)
    assert shared.holding_task() == "first"
    assert tunery.rollback(shared.name).version == 1


def test_the_lock_admits_one_at_a_time(shared):
    client, name = shared.client, shared.name
    client.create_registered_model(name, {"count": "0"})

    def add_one(_):
        with locking.locked(client, name):
            before = int(client.get_registered_model(name).tags["count"])
            time.sleep(0.05)  # room for another to read the same count
            client.set_registered_model_tag(name, "count", before + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(12)))
    assert client.get_registered_model(name).tags == {"count": "12"}


def test_a_holder_that_outlasts_its_lease_blocks_no_one_and_writes_nothing(shared, impatient):
    shared.promote("first", force=True)
    with locking.locked(shared.client, shared.name) as claim:
        stale = Registered(shared.client, shared.name)
        shared.promote("worse", force=True)
        impatient.now = claim.made  # as on a laptop that slept, whose clock stood still
        with pytest.raises(tunery.RunFailed, match="held up for too long"):
            stale.advance("champion", 1, claim)
    assert shared.holding_task() == "worse"


class Killed(BaseException):
    pass


def is_killed(command, writes, monkeypatch):
    """Run a command that dies after so many writes to the registry: none of its later ones arrives."""
    left = [writes]

    def mortal(real):
        def write(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return real(*arguments, **options)

        return write

    with monkeypatch.context() as patch, suppress(Killed):
        for method in ("set_registered_model_alias", "set_registered_model_tag", "delete_registered_model_tag"):
            patch.setattr(MlflowClient, method, mortal(getattr(MlflowClient, method)))
        command()
    return left[0] < 0


@pytest.mark.parametrize("command", ["promote", "rollback"])
def test_a_kill_between_any_two_writes_loses_no_history(models, client, impatient, monkeypatch, command):
    run = tunery.Run(models / "run")
    for writes in count(1):
        name = f"killed{writes}"
        for task in ("twin", "first"):
            run.promote(name, task, force=True)
        commands = {
            "promote": partial(run.promote, name, "worse", force=True),
            "rollback": partial(tunery.rollback, name),
        }
        killed = is_killed(commands[command], writes, monkeypatch)
        holders = [int(client.get_model_version_by_alias(name, "champion").version)]
        with pytest.raises(tunery.InputError, match="nothing to go back to"):
            while True:
                holders.append(tunery.rollback(name).version)
        assert holders == list(range(holders[0], 0, -1))
        if not killed:
            break
    assert writes > 1
