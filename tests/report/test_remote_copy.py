"""What a real MLflow server is sent of a run with every kind of task."""

import shutil
from contextlib import closing
from pathlib import Path

from tracking import servers
from tracking.records import mirrored
from tunery.report.page import render
from tunery.store.run_folder import RunFolder
from tunery.tracking.client import talking_to
from tunery.tracking.sync import catch_up


def test_a_remote_server_gets_the_report_and_the_descriptions_without_any_cell(varied, pytestconfig, tmp_path):
    run = RunFolder(shutil.copytree(varied.path, tmp_path / "run"))
    with closing(servers.Relay(servers.team_server(pytestconfig).port)) as relay:
        uri = servers.address(relay.port)
        catch_up(run, uri)
        with talking_to(uri) as client:
            (sweep,) = mirrored(client, run.path, "sweep")
            copy = Path(client.download_artifacts(sweep.info.run_id, "report.html", str(tmp_path)))
        traffic = relay.traffic()
    assert copy.read_text(encoding="utf-8") == render(run, with_text=False)
    assert b"Weakest classes" in traffic and "may quote rows" in sweep.data.tags["mlflow.note.content"]
    for cell in ("planted", "cannot read", "invoice", "שלום"):
        assert cell in run.report.read_text(encoding="utf-8")
        assert cell.encode() not in traffic
