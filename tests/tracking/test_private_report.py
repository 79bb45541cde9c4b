import tarfile
from pathlib import Path

from tunery.store.run_folder import RunFolder
from tunery.tracking.client import talking_to
from tunery.tracking.mirror import Mirror


def test_the_report_is_private_in_a_store_that_others_can_read(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats/run-format-1.tar.gz") as stored:
        stored.extractall(tmp_path, filter="data")
    (tmp_path / "mlflow-artifacts").mkdir(0o755)
    run = RunFolder(tmp_path / "run")
    run.report.write_text("a row's text")
    with talking_to(f"sqlite:///{tmp_path}/mlflow.db") as client:
        Mirror(run, client).sync()
    copies = tmp_path.glob("mlflow-artifacts/**/report.html")  # the sweep's and the ensemble's
    assert [(copy.read_text(), copy.stat().st_mode & 0o077) for copy in copies] == [("a row's text", 0)] * 2
