"""The registered model, where nothing of tunery is left."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import requests
from sklearn.metrics import f1_score

import tunery
from tracking.records import files_holding
from tracking.servers import PATH, ROOT, free_ports, running, wait_for
from tunery.pipeline.conclusion import conclude
from tunery.store.run_folder import RunFolder
from tunery.tracking.client import connect

WITHOUT_TUNERY = """
import sys
sys.modules.update(dict.fromkeys(["tunery", "tunery_trainables", "ray", "optuna"]))
"""
PREDICT = """
import json, mlflow, numpy as np, pandas as pd
model = mlflow.pyfunc.load_model("models:/tickets@champion")
tables = {
    "test": pd.read_csv("test.csv"),
    "gaps": pd.DataFrame({"text": ["", None, np.nan, "refund invoice"], "other": 1}, index=[7, 5, 5, 1]),
    "missing": pd.DataFrame({"text": [np.nan]}),
    "numbers": pd.DataFrame({"text": [7]}),
    "none": pd.DataFrame({"text": []}),
}
print(json.dumps({name: model.predict(table).to_dict("split") for name, table in tables.items()}))
"""


@pytest.fixture(scope="module")
def promoted(finished, empty_database, tmp_path_factory):
    home = tmp_path_factory.mktemp("promoted")
    run = RunFolder(shutil.copytree(finished.path, home / "run"))
    task = run.task()
    task.settings.method = "average"  # so that a pretrained model is among the members
    conclude(run, task)
    task.data.table("test").to_csv(home / "test.csv", index=False)
    outcome, uri = task.outcome(), f"sqlite:///{shutil.copy(empty_database, home)}"
    assert any(member["model"] for member in outcome["members"])
    for name in ("uv.lock", "pyproject.toml"):
        (home / name).write_text("planted-secret")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("OPENAI_API_KEY", "planted-secret")
        tunery.Run(run.path, uri).promote("tickets")
    shutil.rmtree(run.path)
    (home / "sitecustomize.py").write_text(WITHOUT_TUNERY)
    bare = {"MLFLOW_TRACKING_URI": uri, "HF_HOME": str(home / "empty"), "PYTHONPATH": str(home), "PATH": PATH}
    artifact = Path(connect(uri).get_model_version("tickets", "1").source.removeprefix("file://"))
    return SimpleNamespace(home=home, outcome=outcome, environment=os.environ | bare, artifact=artifact)


def test_it_reproduces_the_test_score_and_takes_odd_tables(promoted):
    done = subprocess.run(
        [sys.executable, "-c", PREDICT], cwd=promoted.home, env=promoted.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = {name: pd.DataFrame(**table) for name, table in json.loads(done.stdout).items()}
    score = f1_score(pd.read_csv(promoted.home / "test.csv").label, found["test"].prediction, average="macro")
    assert score == pytest.approx(promoted.outcome["test"])
    assert found["gaps"].index.tolist() == [7, 5, 5, 1]
    assert found["gaps"].prediction[1] == "billing"
    empty = pd.concat([found["gaps"][:3], found["missing"]]).probability_login
    assert empty.tolist() == pytest.approx([empty.iloc[0]] * 4, abs=1e-5)
    assert (len(found["numbers"]), len(found["none"])) == (1, 0)


def test_it_answers_http_requests(promoted):
    (port,) = free_ports(1)
    serve = ["mlflow", "models", "serve", "-m", "models:/tickets@champion", "--env-manager", "local", "--port", port]
    with running(serve, promoted.home / "log", cwd=promoted.home, env=promoted.environment) as server:
        wait_for(server, lambda: requests.get(f"http://127.0.0.1:{port}/ping").ok)
        records = [{"text": "refund my invoice"}, {"text": None}, {"text": "password reset"}]
        table = {"columns": ["text"], "data": [[record["text"]] for record in records]}
        for body in ({"dataframe_records": records}, {"dataframe_split": table}, {"inputs": records}):
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", json=body)
            assert answer.ok, answer.text
            first, _, last = answer.json()["predictions"]
            assert (first.pop("prediction"), last["prediction"]) == ("billing", "login")
            assert sum(first.values()) == pytest.approx(1, abs=1e-5)
            assert list(first) == ["probability_billing", "probability_delivery", "probability_login"]


def test_it_lists_its_requirements_and_holds_nothing_of_this_machine(promoted, tmp_path_factory):
    required = dict(line.split("==") for line in (promoted.artifact / "requirements.txt").read_text().split())
    assert required.keys() >= {"mlflow", "torch", "scikit-learn"}
    assert not required.keys() & {"tunery", "ray", "optuna"}
    for private in ("planted-secret", tmp_path_factory.getbasetemp(), ROOT, sys.prefix, "/tmp/"):
        assert not files_holding(str(private), promoted.artifact)
    assert not [*promoted.artifact.rglob("*.pkl"), *promoted.artifact.rglob("*.pyc")]
