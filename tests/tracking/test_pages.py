"""What someone who browses MLflow finds."""

import json
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from browser import browsing, needs_browser
from commands import command
from tracking.records import mirrored
from tracking.servers import free_ports, running, wait_for
from tunery.api.results import Run
from tunery.report.verdict import verdict
from tunery.store.ledger import Point
from tunery.store.run_folder import RunFolder, Status
from tunery.tracking.links import sweep_name
from tunery.tracking.mirror import Mirror

NOTE = "mlflow.note.content"


@needs_browser
def test_from_ui_to_the_best_trial_and_its_report(project, tmp_path):
    (port,), (outcome,) = free_ports(1), project.summary["tasks"]
    scores = {f"tickets-run {it['trial']}: ngram": it["adjusted"] for it in Run(project.path).trials()}
    with running(command("ui", "--port", port), tmp_path / "log", cwd=project.home) as ui, browsing() as page:

        def follow(source, name):
            with source.context.expect_page() as opened:
                source.get_by_role("link", name=name).click()
            opened.value.set_default_timeout(90_000)
            return opened.value

        page.goto(wait_for(ui, lambda: re.search(r"http://[\d.:]+\d", ui.log.read_text()))[0])
        page.get_by_role("columnheader", name="test_macro_f1").first.wait_for()
        page.get_by_role("link", name="tickets-run", exact=True).click()
        page.get_by_text(verdict(outcome)[0]).wait_for()
        assert page.get_by_role("link", name="Playground").count() == 0  # as in the menu for GenAI

        trials = follow(page, "All trials, the best first").get_by_role("link", name=re.compile(r"tickets-run \d"))
        trials.nth(len(scores) - 1).wait_for()
        assert [scores[name] for name in trials.all_inner_texts()] == list(scores.values())

        best = follow(page, "Best trial")
        best.get_by_role("heading", name=next(iter(scores))).wait_for()
        report = follow(best, "Open the report").frame_locator("iframe")
        assert report.locator(".headline").inner_text() == verdict(outcome)[0]


def test_the_sweep_has_the_report_the_data_the_interval_and_the_warnings(run_copy, client, cli):
    run = RunFolder(run_copy)
    run.save_status(Status("finished", warnings=["A cell says ![x](http://elsewhere/x.png) <img>."]))
    cli("sync", run_copy)
    (sweep,), outcome = mirrored(client, run_copy, "sweep"), run.task().outcome()
    assert [it.path for it in client.list_artifacts(sweep.info.run_id)] == ["report.html"]
    assert [it.dataset.name.endswith("/tickets.csv") for it in sweep.inputs.dataset_inputs] == [True]
    assert [sweep.data.metrics[f"test_macro_f1_{end}"] for end in ("low", "high")] == outcome["interval"]
    assert r"A cell says \!\[x\](http://elsewhere/x.png) &lt;img>." in sweep.data.tags[NOTE]
    for it in mirrored(client, run_copy):
        assert it.info.run_name.startswith("tickets-run") and it.data.tags["tunery.sweep"] == "tickets-run"


@pytest.mark.parametrize(
    ("folder", "sweep", "name"),
    [
        ("train-20260101-120000-ab12", {"data": "/data/banking/train.csv"}, "banking-ab12"),
        ("second", {"data": "/data/banking/train.csv"}, "banking-second"),
        ("banking-large", {"data": "/data/banking/train.csv"}, "banking-large"),
        ("run", {"data": "/data/banking/train.csv", "name": "intents"}, "intents-run"),
    ],
)
def test_a_sweep_is_named_for_what_it_learns(tmp_path, folder, sweep, name):
    (tmp_path / folder).mkdir()
    assert sweep_name(RunFolder.create(tmp_path / folder, sweep, ["train"])) == name


def test_trials_are_logged_with_the_score_that_ranks_them(run_copy, client):
    run = RunFolder(run_copy)
    trial = next(it for it in run.ledger.trials() if it.usable)
    run.ledger.record(replace(trial, score=0.5, adjusted_score=0.75))
    Mirror(run, client).sync()
    logged = {int(it.data.tags["tunery.trial"]): it.data.metrics for it in mirrored(client, run_copy, "trial")}
    assert (logged[trial.number]["validation_macro_f1"], logged[trial.number]["unadjusted_macro_f1"]) == (0.75, 0.5)
    expected = {it["trial"]: it["adjusted"] for it in Run(run_copy).trials() if it["state"] == "finished"}
    assert {number: it["leaderboard"] for number, it in logged.items() if "leaderboard" in it} == expected


def test_a_curve_grows_while_its_trial_runs_with_each_point_at_its_own_step_and_time(run_copy, client):
    run = RunFolder(run_copy)
    trial, mirror = replace(run.ledger.trials()[0], number=100, state="running", started=1000.0), Mirror(run, client)
    fits = run.task().fits
    points = [Point(share / fits, share, share, None, 1000 + 8 * share) for share in (0.25, 0.5, 1)]
    for count, state in ((1, "running"), (2, "running"), (3, "finished")):
        run.ledger.record(replace(trial, curve=points[:count], state=state))
        mirror.sync()
        history = client.get_metric_history(mirror.ids["tickets/100"], "curve/validation_macro_f1")
        expected = [(25, 1_002_000), (50, 1_004_000), (100, 1_008_000)]
        assert sorted((it.step, it.timestamp) for it in history) == expected[:count]


def test_real_trials_record_when_each_point_was_reached(finished):
    for trial in RunFolder(finished.path).ledger.trials():
        times = [trial.started, *(point.time for point in trial.curve)]
        assert times == sorted(set(times))


def test_curves_of_format_1_are_logged_as_they_were_so_that_none_is_drawn_twice(tmp_path, client):
    with tarfile.open(Path(__file__).parents[1] / "formats/run-format-1.tar.gz") as stored:
        stored.extractall(tmp_path, filter="data")
    mirror = Mirror(run := RunFolder(tmp_path / "run"), client)
    mirror.sync()
    trial = max(run.ledger.trials(), key=lambda it: len(it.curve))
    history = client.get_metric_history(mirror.ids[f"{trial.task}/{trial.number}"], "curve/fraction")
    ended = int(1000 * (trial.started + trial.seconds))
    assert sorted((it.step, it.timestamp) for it in history) == [(step, ended) for step in range(len(trial.curve))]


def test_a_version_names_its_sweep_and_is_among_the_experiments_models(run_copy, client, cli):
    for name in ("one", "one", "two"):
        cli("promote", run_copy, "--name", name)
    version, (ensemble,) = client.get_model_version("one", "1"), mirrored(client, run_copy, "ensemble")
    assert version.tags["tunery.sweep"] == "tickets-run"
    assert "[tickets-run](#/experiments/" in version.description and "95% interval" in version.description
    (listed,) = client.search_logged_models([ensemble.info.experiment_id])
    assert (listed.name, listed.source_run_id) == ("tickets-run ensemble", ensemble.info.run_id)
    assert json.loads(listed.tags["mlflow.modelVersions"]) == [{"name": it, "version": "1"} for it in ("one", "two")]
    assert {it.key: it.value for it in listed.metrics} == ensemble.data.metrics


def test_a_finished_run_prints_the_link_to_its_sweep(project_copy, project, cli):
    link = f"MLflow: http://127.0.0.1:5000/#/runs/{project.summary['mlflow_run_id']} (after `tunery ui`)"
    assert link in cli("ensemble", "run").out
