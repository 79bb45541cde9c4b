"""Every form of request gets the answer for each of its texts, or an error."""

import json
import os
import subprocess
from functools import cache
from types import SimpleNamespace

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types import ColSpec, Schema

import small_models
from tracking.servers import PATH, free_ports, running, wait_for
from tunery.api.models import predict_file
from tunery.tracking.pyfunc import save_pyfunc
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.calibration import Calibration

A, B = "refund", "007"
TEXTS = [*small_models.TEXTS, "", None]
TYPES = {"csv": "text/csv", "json": "application/json", "parquet": "application/vnd.apache.parquet"}


def publish(folder, shape, **options):
    model = small_models.save(folder / "model", shape, **options)
    return SimpleNamespace(model=model, path=save_pyfunc(model, folder / "scratch"))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    @cache
    def served(shape):
        saved = publish(tmp_path_factory.mktemp(shape), shape)
        saved.pyfunc = mlflow.pyfunc.load_model(saved.path)
        return saved

    with pytest.MonkeyPatch.context() as patch:  # puts MLflow's parsers back afterwards
        for name in ("parse_csv_input", "_parse_json_data"):
            patch.setattr(scoring_server, name, getattr(scoring_server, name))
        yield served


def post(saved, body, kind="json"):
    """What the server does with a request's body."""
    data = body if isinstance(body, str | bytes) else json.dumps(body)
    answer = scoring_server.invocations(data, TYPES[kind], saved.pyfunc, saved.pyfunc.metadata.get_input_schema())
    return pd.DataFrame(json.loads(answer.response)["predictions"])


def assert_answers(found, model, rows):
    expected = pd.DataFrame(model.predict_table(rows))
    assert len(expected) == len(rows)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)


def test_the_model_tells_the_texts_apart(served):
    assert len(np.unique(served("text").model.predict_proba(TEXTS[:-1]).round(3), axis=0)) == len(TEXTS) - 1


@pytest.mark.parametrize("texts", [TEXTS, [A, B], [B], ["NA"], [None]], ids=["all", "two", "007", "NA", "missing"])
@pytest.mark.parametrize("shape", small_models.SHAPES)
def test_every_form_gives_a_row_for_each_text(served, shape, texts):
    saved = served(shape)
    names = saved.model.columns.inputs
    rows = list(zip(*[texts, texts[::-1]][: len(names)], strict=True))
    frame = pd.DataFrame(rows, columns=names, dtype=object).assign(other=1).iloc[:, ::-1]
    lists, records = frame[names].to_dict("list"), frame.to_dict("records")
    values = rows if len(names) > 1 else texts
    bodies = [{"dataframe_split": frame.to_dict("split")}, {"dataframe_records": records}]
    bodies += [{form: it} for form in ("inputs", "instances") for it in (records, values, lists, lists | {"other": 1})]
    for body in bodies:
        assert_answers(post(saved, body), saved.model, rows)
    for table in (frame, frame[names]):
        assert_answers(post(saved, table.to_csv(index=False), "csv"), saved.model, rows)
    assert_answers(post(saved, frame.to_parquet(), "parquet"), saved.model, rows)
    arrays = {name: np.array(cells) for name, cells in lists.items()}
    for given in (frame, records, lists, lists | {"other": "x"}, arrays):
        assert_answers(saved.pyfunc.predict(given), saved.model, rows)


@pytest.mark.parametrize(
    ("shape", "body", "rows"),
    [
        ("text", {"inputs": B}, [B]),
        ("text", {"inputs": {"text": B}, "params": {}}, [B]),
        ("text", {"inputs": ["cut \ud83d"]}, ["cut \ufffd"]),
        ("text", {"instances": [{"text": A}, {"other": 1}, {}]}, [A, "", ""]),
        ("text", {"dataframe_records": [{"text": [A, B]}]}, [A, B]),
        ("pair", {"inputs": {"text": [A, B], "reply": A}}, [(A, A), (B, A)]),
        ("pair", {"instances": [{"text": A}, {"reply": B}]}, [(A, ""), ("", B)]),
    ],
)
def test_lone_and_absent_values(served, shape, body, rows):
    assert_answers(post(served(shape), body), served(shape).model, rows)


@pytest.mark.parametrize(
    ("shape", "kind", "content"),
    [
        ("text", "csv", "text\n007\n1e3\n1.50\n"),
        ("text", "csv", "text\ntrue\nTRUE\n"),
        ("text", "csv", '\ufefftext\r\nNA\r\n\r\nnull\r\n""\r\n \r\n"refund,\n\nparcel"\r\n\r\n'),
        ("text", "csv", "text,other\n007,1\n\n,2\nNA\n"),
        ("pair", "csv", "Reply,text\n007,NA\n1e3,\n"),
        ("text", "json", '[{"text": 1e3}, {"text": 1.50}, {"text": true}, {"text": null}, {"other": 1}]'),
    ],
)
def test_a_file_is_read_as_the_predict_command_reads_it(served, shape, kind, content, tmp_path):
    saved, file = served(shape), tmp_path / f"rows.{kind}"
    file.write_bytes(content.encode())
    predict_file(saved.model, str(file), tmp_path / "out.csv")
    found = post(saved, content if kind == "csv" else f'{{"dataframe_records": {content}}}', kind)
    pd.testing.assert_frame_equal(found, pd.read_csv(tmp_path / "out.csv")[found.columns], atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "kind", "body", "message"),
    [
        ("text", "json", {"inputs": {"txt": [A, B]}}, "Did you mean 'txt'"),
        ("text", "json", {"inputs": [[A, B]]}, "1 value"),
        ("text", "json", {"inputs": [{"text": [A, B]}, {"text": A}]}, "Give each text a row"),
        ("text", "json", {"dataframe_split": {"columns": ["text", "text"], "data": [[A, B], [B, A]]}}, "Rename one"),
        ("text", "json", {"inputs": [A], "instances": [B]}, "exactly one of"),
        ("text", "json", '{"inputs": [', "valid JSON"),
        ("text", "csv", "text\nrefund, parcel\n", "Row 1 has more cells"),
        ("text", "csv", 'text\n"refund\nparcel\n', "quote"),
        ("text", "csv", "", "Unknown column 'text'"),
        ("pair", "json", {"inputs": [A, B]}, "2 value"),
        ("pair", "json", {"inputs": {"text": [A, B], "reply": [A]}}, "differ in length"),
        ("options", "json", {"instances": [{"first": A}]}, "Unknown column 'second'"),
    ],
)
def test_a_request_in_doubt_is_refused_with_the_reason(served, shape, kind, body, message):
    with pytest.raises(MlflowException, match=message) as refusal:
        post(served(shape), body, kind)
    assert refusal.value.get_http_status_code() == 400


def test_in_python_mlflow_wants_the_columns_named(served):
    saved = served("text")
    assert_answers(saved.pyfunc.predict(pd.Series([A, B], name="text")), saved.model, [A, B])
    for unnamed in (A, [A, B], np.array([A, B]), pd.Series([A, B]), {"txt": [A, B]}):
        with pytest.raises(MlflowException, match=r"missing inputs \['text'\]"):
            saved.pyfunc.predict(unnamed)
    with pytest.raises(MlflowException, match="differ in length"):
        served("pair").pyfunc.predict({"text": [A, B], "reply": [A]})


def test_requests_for_another_model_are_left_to_mlflow(served, tmp_path):
    served("text")
    (tmp_path / "rows.csv").write_text("text\n007\n")
    for schema in (None, Schema([ColSpec("long", "text")])):
        assert scoring_server.parse_csv_input(str(tmp_path / "rows.csv"), schema).text.tolist() == [7]


def test_a_model_without_a_network_does_not_require_torch(tmp_path):
    assert "torch" not in (publish(tmp_path, "text", family="forest").path / "requirements.txt").read_text()


def test_a_real_server_gives_calibrated_probabilities_and_the_decision(tmp_path):
    plain = small_models.save(tmp_path / "plain").predict_proba(TEXTS)
    calibration, offsets = Calibration(temperature=3.0), (0.0, 0.0, 0.35)
    saved = publish(tmp_path, "text", blend=Blend(calibration=calibration), decision=Argmax(offsets))
    calibrated = calibration(plain)
    decided = (np.log(calibrated) + offsets).argmax(axis=1)
    assert (decided != calibrated.argmax(axis=1)).any() and len(set(decided)) > 1

    (port,), environment = free_ports(1), os.environ | {"PATH": PATH, "MLFLOW_DISABLE_TELEMETRY": "true"}
    serve = ["mlflow", "models", "serve", "-m", saved.path, "--env-manager", "local", "--port", port]
    lines = pd.DataFrame({"text": TEXTS}).to_csv(index=False).replace('""\n""', '\n""')
    with running(serve, tmp_path / "log", cwd=tmp_path, env=environment) as server:
        wait_for(server, lambda: requests.get(f"http://127.0.0.1:{port}/ping").ok)
        url = f"http://127.0.0.1:{port}/invocations"
        bodies = [{"inputs": TEXTS}, {"instances": TEXTS}, {"inputs": {"text": TEXTS}}]
        answers = [requests.post(url, json=body) for body in bodies]
        answers.append(requests.post(url, lines, headers={"Content-Type": "text/csv"}))
        refusal = requests.post(url, json={"inputs": {"txt": TEXTS}})
    for answer in answers:
        found = pd.DataFrame(answer.json()["predictions"])
        assert found.pop("prediction").tolist() == [saved.model.labels[index] for index in decided]
        np.testing.assert_allclose(found, calibrated, atol=1e-6)
    assert refusal.status_code == 400 and "Did you mean 'txt'" in refusal.text


def test_mlflows_predict_command_keeps_the_texts_of_a_file(served, tmp_path):
    saved = served("text")
    (tmp_path / "in.csv").write_text("text\n007\n\nNA\n")
    predict = ["mlflow", "models", "predict", "-m", saved.path, "--env-manager", "local", "-t", "csv"]
    environment = os.environ | {"PATH": PATH, "MLFLOW_DISABLE_TELEMETRY": "true"}
    subprocess.run([*predict, "-i", "in.csv", "-o", "out.json"], cwd=tmp_path, env=environment, check=True)
    found = pd.DataFrame(json.loads((tmp_path / "out.json").read_text())["predictions"])
    assert_answers(found, saved.model, ["007", "", "NA"])
