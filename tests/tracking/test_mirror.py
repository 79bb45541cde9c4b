from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import requests
from mlflow import MlflowClient

from commands import command
from tracking.records import mirrored, snapshot, strays
from tracking.servers import free_ports, listening_hosts, running, wait_for
from tunery.store.run_folder import RunFolder, Status
from tunery.tracking.addresses import split_login, without_credentials
from tunery.tracking.client import connect
from tunery.tracking.mirror import Mirror


@pytest.fixture
def finished(project):
    """The shared sweep's database also hears of what other tests do to copies of its run."""
    return project


@pytest.fixture
def live(finished):
    """The database that the sweep itself wrote to."""
    return connect(f"sqlite:///{finished.home}/tunery-runs/mlflow.db")


def test_a_sweep_is_a_parent_with_a_child_for_each_trial(finished, live):
    (sweep,), (outcome,) = mirrored(live, finished.path, "sweep"), finished.summary["tasks"]
    assert (sweep.info.run_id, sweep.info.status) == (finished.summary["mlflow_run_id"], "FINISHED")
    assert sweep.data.metrics["test_macro_f1"] == outcome["test"]
    children = {int(run.data.tags["tunery.trial"]): run for run in mirrored(live, finished.path, "trial")}
    trials = RunFolder(finished.path).ledger.trials()
    assert len(children) == len(trials) == 8
    for trial in trials:
        child = children[trial.number]
        assert child.data.tags["mlflow.parentRunId"] == sweep.info.run_id
        assert child.data.tags["tunery.state"] == trial.state
        assert child.data.params.keys() >= {"family", *trial.config}
        curve = live.get_metric_history(child.info.run_id, "curve/validation_macro_f1")
        assert [point.value for point in sorted(curve, key=lambda it: it.step)] == [it.score for it in trial.curve]

    (ensemble,) = mirrored(live, finished.path, "ensemble")
    members = [children[member["trial"]].info.run_id for member in outcome["members"]]
    assert ensemble.data.tags["tunery.member_runs"].split(", ") == members
    assert "report.html" in [artifact.path for artifact in live.list_artifacts(ensemble.info.run_id)]
    assert not strays(finished.home)


def test_each_end_state_is_told_apart_also_after_a_kill(run_copy, client, cli):
    run = RunFolder(run_copy)
    states = {"stopped": "KILLED", "diverged": "FAILED", "collapsed": "FAILED", "failed": "FAILED", "running": "KILLED"}
    for number, state in enumerate(states, start=100):
        run.ledger.record(replace(run.ledger.trials()[0], number=number, state=state))
    run.save_status(Status("running"))
    cli("sync", run_copy)
    found = {int(it.data.tags["tunery.trial"]): it.info.status for it in mirrored(client, run_copy, "trial")}
    assert [found[number] for number in range(100, 105)] == list(states.values())
    assert mirrored(client, run_copy, "sweep")[0].data.tags["tunery.state"] == "interrupted"


@pytest.mark.parametrize(
    ("changes", "score", "extent"),
    [
        ({}, "validation", None),
        ({"refit_of": 0}, "in_sample", None),
        ({"share": 0.12}, "partial_validation", "12% of its schedule"),
        ({"rows": 3000}, "partial_validation", "on a sample of 3,000 rows"),
    ],
)
def test_only_a_whole_trial_on_held_out_rows_has_a_validation_score(run_copy, client, changes, score, extent):
    run = RunFolder(run_copy)
    trial, mirror = replace(run.ledger.trials()[0], number=100), Mirror(run, client)
    for state in (replace(trial, state="running", refit_of=changes.get("refit_of")), replace(trial, **changes)):
        run.ledger.record(state)
        mirror.sync()
    (found,) = [it for it in mirrored(client, run_copy, "trial") if it.data.tags["tunery.trial"] == "100"]
    metrics, tags = found.data.metrics, found.data.tags
    assert {name for name in metrics if "macro_f1" in name} - {"unadjusted_macro_f1"} == {
        f"{score}_macro_f1",
        f"curve/{score.removeprefix('partial_')}_macro_f1",
    }
    assert (metrics["share"], metrics.get("rows")) == (changes.get("share", 1), changes.get("rows"))
    assert (tags["tunery.whole"], tags.get("tunery.extent")) == ("false" if extent else "true", extent)
    assert found.info.run_name.endswith(f"ngram ({extent})" if extent else "ngram")


def test_syncing_again_or_after_a_cut_adds_nothing(finished, live, run_copy, client, cli, monkeypatch):
    for method in ("create_run", "log_batch", "set_terminated", "log_inputs", "log_artifact"):
        real = getattr(MlflowClient, method)

        def cut_off(*arguments, real=real, **options):
            real(*arguments, **options)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(MlflowClient, method, cut_off)
            Mirror(RunFolder(run_copy), client).sync()
    for _ in range(2):
        cli("sync", run_copy)
        assert snapshot(client, run_copy) == snapshot(live, finished.path)


def test_two_mirrors_at_once_and_a_repeated_request_leave_one_run_each(run_copy, client, cli):
    with ThreadPoolExecutor() as pool:
        list(pool.map(Mirror.sync, [Mirror(RunFolder(run_copy), client) for _ in range(2)]))
    before = {run.info.run_id for run in mirrored(client, run_copy)}
    assert len(before) == 1 + 8 + 1
    first = mirrored(client, run_copy, "trial")[0]
    tags = {name: first.data.tags[name] for name in ("tunery.run", "tunery.key", "tunery.kind")}
    client.create_run(first.info.experiment_id, first.info.start_time, tags)
    cli("sync", run_copy)
    assert {run.info.run_id for run in mirrored(client, run_copy)} == before


def test_a_deleted_run_stays_deleted_and_a_new_report_is_sent(run_copy, client, cli):
    cli("sync", run_copy)
    client.delete_run(mirrored(client, run_copy, "trial")[0].info.run_id)
    (run_copy / "report.html").write_text("newer")
    cli("sync", run_copy)
    assert len(mirrored(client, run_copy, "trial")) == 7
    (ensemble,) = mirrored(client, run_copy, "ensemble")
    assert Path(client.download_artifacts(ensemble.info.run_id, "report.html", ".")).read_text() == "newer"


def test_ui_serves_the_runs_on_loopback(finished, tmp_path, cli, monkeypatch):
    (port,) = free_ports(1)
    with running(command("ui", "--port", port), tmp_path / "log", cwd=finished.home) as ui:
        address, run = f"http://127.0.0.1:{port}", {"run_id": finished.summary["mlflow_run_id"]}
        assert wait_for(ui, lambda: requests.get(f"{address}/api/2.0/mlflow/runs/get", run).json())["run"]
        assert "<html" in requests.get(address).text
        assert requests.get(address, headers={"Host": "elsewhere.example"}).status_code == 403
        assert listening_hosts(ui) == {"127.0.0.1"}
        monkeypatch.chdir(finished.home)
        assert "is not free" in cli("ui", "--port", port, code=2).err
    assert not strays(finished.home)


@pytest.mark.parametrize("password", ["s3cret", "s3c/r?t", "s3c@ret", "s3c%2Fret"])
def test_credentials_are_taken_out_of_addresses(password):
    assert without_credentials(f"at postgresql://me:{password}@db/x?password=y now") == "at postgresql://db/x now"
    address, login = split_login(f"https://me:{password}@host/mlflow")
    assert (address, *login.values()) == ("https://host/mlflow", "me", password.replace("%2F", "/"))


@pytest.mark.parametrize("uri", ["sqlite:////home/me@example.com/mlflow.db", "postgresql://db/x?sslmode=verify-full"])
def test_an_address_without_credentials_stays_as_it_is(uri):
    assert without_credentials(uri) == uri
