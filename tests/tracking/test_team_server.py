import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from ruamel.yaml import YAML

import tiny
import tunery
from tracking import servers
from tracking.records import files_holding, mirrored, strays
from tracking.servers import PASSWORD, PASSWORD_MARK, ROOT, USER, address
from tunery.common.errors import RunFailed
from tunery.store.run_folder import RunFolder
from tunery.tracking import client, follower
from tunery.tracking.client import talking_to
from tunery.tracking.sync import catch_up

PLANTED = "xyzzyplanted"
QUOTING_FAMILY = """
from tunery_trainables.families.ngram import Ngram

class Plain(Ngram):
    pass

class Quoting(Ngram):
    def fit(self, train, validation, seed, deadline):
        raise ValueError(f"cannot learn from {train[0].segments}")
"""
needs_services = pytest.mark.skipif(not servers.HAS_SERVICES, reason="`make services` installs PostgreSQL and S3")


@pytest.fixture(scope="module")
def server(pytestconfig):
    return servers.team_server(pytestconfig)


@pytest.fixture(scope="module")
def team(server, tmp_path_factory):
    """A sweep on private rows while the server is stalled, then its resume and promotion once it is back."""
    home = tmp_path_factory.mktemp("team")
    rows = tiny.tickets()
    rows = rows.assign(text=rows.text + f" {PLANTED}", source=[f"{PLANTED}-{n % 2}" for n in rows.index])
    (home / "quoting.py").write_text(QUOTING_FAMILY)
    recipes = [{"name": "good", "family": "quoting:Plain"}, {"name": "bad", "family": "quoting:Quoting"}]
    with closing(servers.Relay(server.port)) as relay, pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.syspath_prepend(home)
        uri = address(relay.port)
        settings = {"slices": "source", "recipes": recipes, "trials": 2, "workers": 1, "out": "run"}
        relay.stalled = True
        with patch.context() as impatient:
            impatient.setattr(follower, "LAST_UPDATE", 1)
            stalled = tunery.run(rows, tracking_uri=uri, **settings).summary()
        relay.stalled = False
        patch.setattr(follower, "LAST_UPDATE", 120)
        run = tunery.run(rows, tracking_uri=uri, **settings)
        run.promote("private")
        yield SimpleNamespace(home=home, run=run, stalled=stalled, relay=relay, uri=uri, traffic=relay.traffic())


def test_a_stalled_server_fails_no_sweep_and_a_resume_catches_up(team, cli):
    assert team.stalled["tasks"][0]["test"] > 0.7
    assert any("tunery sync" in warning for warning in team.stalled["warnings"])
    assert not any("tunery sync" in warning for warning in team.run.summary()["warnings"])
    assert team.run.summary()["mlflow_run_id"] in cli("sync", team.run.path, "--tracking-uri", team.uri).out
    with talking_to(team.uri) as mlflow:
        states = sorted(run.info.status for run in mirrored(mlflow, team.run.path))
    assert states == ["FAILED", "FINISHED", "FINISHED", "FINISHED"]


def test_no_text_reaches_the_server_unless_the_user_shares_it(team, cli):
    errors = [trial.error for trial in team.run.folder.ledger.trials() if trial.error]
    assert PLANTED in errors[0] and PLANTED in json.dumps(team.run.summary()["tasks"][0]["slices"])
    for sent in (b"ValueError", b"report.html", b"model.json"):
        assert sent in team.traffic
    assert PLANTED.encode() not in team.traffic

    run = RunFolder(team.run.path)
    run.save_sweep(run.manifest["sweep"] | {"share_text": True})
    cli("sync", run.path, "--tracking-uri", team.uri)
    assert PLANTED.encode() in team.relay.traffic()


def test_the_password_is_written_nowhere(team, server, cli):
    printed = cli("promote", team.run.path, "--name", "other", "--json", "--tracking-uri", team.uri)
    assert json.loads(printed.out)["version"] == 1
    assert PASSWORD_MARK not in printed.err + json.dumps(team.stalled) + (server.folder / "mlflow.log").read_text()
    assert PASSWORD_MARK.encode() not in team.traffic  # but for the login's own header
    assert not files_holding(PASSWORD_MARK, team.home)
    assert not strays(team.home)


def test_a_model_loads_from_the_server_with_its_plugin(team, tmp_path):
    script = """
import sys, mlflow, pandas
sys.modules["tunery"] = None
model = mlflow.pyfunc.load_model("models:/private@champion")
print(model.predict(pandas.DataFrame({"text": ["refund invoice"]})).prediction[0])
"""
    environment = os.environ | {"MLFLOW_TRACKING_URI": team.uri}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) == b"billing\n"


def test_the_login_is_required_and_a_new_user_can_promote(team, server, cli, monkeypatch):
    assert requests.get(f"{server.url}/api/2.0/mlflow/experiments/search").status_code == 401
    assert "refused the login" in cli("sync", team.run.path, code=1).err
    user = {"username": "ada", "password": "a long password"}
    assert requests.post(f"{server.url}/api/2.0/mlflow/users/create", json=user, auth=(USER, PASSWORD)).ok
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user["username"])
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", user["password"])
    cli("promote", team.run.path, "--name", "private", "--alias", "staging")


def test_a_dead_server_is_one_line_without_the_password(team, monkeypatch):
    monkeypatch.setitem(client.PATIENCE, "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with closing(servers.Relay(0)) as dead:
        pass
    with pytest.raises(RunFailed, match=rf"^MLflow at http://127.0.0.1:{dead.port} does not answer\. .*$"):
        catch_up(team.run.folder, address(dead.port))


@needs_services
def test_runs_are_in_postgresql_and_artifacts_in_s3(team, server):
    import psycopg2

    with closing(psycopg2.connect(server.database, password=PASSWORD)) as database, database.cursor() as cursor:
        cursor.execute("select status from runs where run_uuid = %s", [team.run.summary()["mlflow_run_id"]])
        assert cursor.fetchall() == [("FINISHED",)]
    names = {Path(entry["Key"]).name for entry in server.s3.list_objects_v2(Bucket="mlflow")["Contents"]}
    assert names >= {"MLmodel", "report.html"}
    assert requests.get(f"{server.s3.meta.endpoint_url}/mlflow").status_code == 403


def test_everything_listens_on_loopback_only(server):
    assert [servers.listening_hosts(process) for process in server.processes] == [{"127.0.0.1"}] * len(server.processes)


def test_the_start_script_names_a_missing_setting():
    done = subprocess.run([ROOT / "mlflow/start.sh"], env={"PATH": os.defpath}, capture_output=True, text=True)
    assert done.returncode and "MLFLOW_BACKEND_STORE_URI" in done.stderr


def test_the_compose_file_publishes_one_port_on_loopback_and_holds_no_secret():
    services = YAML(typ="safe").load(ROOT / "mlflow/compose.yaml")["services"].values()
    (port,) = (port for service in services for port in service.get("ports", []))
    assert port.startswith("${MLFLOW_HOST:-127.0.0.1}:")
    for service in services:
        for name, value in service["environment"].items():
            if "PASSWORD" in name or "SECRET" in name:
                assert value is None or value.startswith("${")


def test_mlflow_is_told_to_call_no_one():
    """Under pytest MLflow turns its telemetry off by itself, so the settings are checked instead."""
    show = "import os, tunery.tracking; print(os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", show], env={}, text=True) == "true\n"
