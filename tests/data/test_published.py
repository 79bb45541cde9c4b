import gzip
import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest

from tunery.data import published
from tunery.data.prepare import prepare
from tunery.data.published import _downloads, cont2lex, unimplicit
from tunery.data.settings import DataSettings, ReadOptions
from tunery.data.splits import SPLITS
from tunery.data.tables import read_table
from tunery_trainables.errors import InputError

ROWS = {
    "claire-a": [19_975, 2500, 2500],
    "claire-b": [19_975, 2500, 2500],
    "comve-a": [10_000, 997, 1000, 2021],
    "comve-b": [10_000, 997, 1000],
    "cont2lex": [100],
    "perspectrum-relevance": [6978, 500, 2000],
    "perspectrum-relevance-original": [6978, 4133, 5546],
    "perspectrum-stance": [6978, 386, 2000],
    "perspectrum-stance-original": [6978, 2071, 2773],
    "unimplicit": [3264],
}


@pytest.mark.parametrize("name", published.names())
def test_every_row_is_used_or_reported(real_data, name):
    assert [len(table) for table in published.task(name).tables().values()] == ROWS[name]
    data = prepare(DataSettings(data=name))
    left_out = sum(int(notice.split()[1]) for notice in data.notices if "out of training" in notice)
    assert sum(len(data.table(split)) for split in SPLITS) + left_out == sum(ROWS[name][:3])
    assert (data.published, data.english) == (name, True)
    assert "relevance" not in name or data.problem.labels == ("0", "1")


def test_claire_has_the_published_classes_and_submission(real_data, tmp_path):
    tables = published.task("claire-a").tables()
    counts = [table["label"].value_counts().sort_index().tolist() for table in tables.values()]
    assert counts == [[5474, 7162, 7339], [982, 602, 916], [858, 672, 970]]
    test = read_table("claire-a:test", ReadOptions())
    published.write_submission("claire-a", test, test["label"].tolist(), tmp_path / "out")
    assert (tmp_path / "out").read_text().split() == (real_data / "claire/test_labels.tsv").read_text().split()


def test_the_users_settings_win(real_data):
    data = prepare(DataSettings(data="cont2lex", text="w1", pair="w2", max_rows=20))
    assert (data.columns.inputs, len(data.examples("train"))) == (["w1", "w2"], 20)


def test_ordinary_files_prepare_as_published(real_data):
    def rows(**settings):
        data = prepare(DataSettings(**settings).resolve_paths(real_data))
        return [len(data.examples(split)) for split in SPLITS]

    irony = {"data": "train_text", "labels": "train_labels", "validation": "val_text"}
    irony |= {"validation_labels": "val_labels", "test": "test_text", "test_labels": "test_labels"}
    assert rows(**{key: f"irony/{name}.txt" for key, name in irony.items()}) == [2862, 955, 784]
    assert sum(rows(data="phrasebank/Sentences_50Agree.txt")) == 4846
    assert sum(rows(data="stsb/stsb-en-train.csv", text=1, pair=2, regression=True)) == 5749
    assert len(read_table(real_data / "claire/train_data.tsv", ReadOptions())) == 3995


def test_unimplicit_trains_on_its_train_file_when_it_is_there(real_data, tmp_path, monkeypatch, sentences):
    (folder := tmp_path / "unimplicit").mkdir()
    (folder / unimplicit._DEV).write_bytes((real_data / "unimplicit" / unimplicit._DEV).read_bytes())
    ends = ["KEEP_UNREVIS\t{0}\t{0}", "REQ_REVISION\t{0}\t{0}\tADDED_ARG\tbetter"]
    lines = [f"a{row}\t1\t" + ends[row % 2].format(text) for row, text in enumerate(sentences(20))]
    (folder / unimplicit._TRAIN).write_bytes(gzip.compress("\n".join(lines).encode()))
    monkeypatch.setenv("TUNERY_DATA", str(tmp_path))
    data = prepare(DataSettings(data="unimplicit"))
    assert len(data.examples("validation")) == 3264
    assert set(data.table("train")["revision_type"]) == {"", "ADDED_ARG"}


@pytest.mark.parametrize(
    ("name", "predictions", "file", "text"),
    [
        ("comve-b", ["A", "C"], "subtaskB_answers.csv", "7,A\n8,C\n"),
        ("claire-b", [1.5, 4.0], "scores.tsv", "7\t1.5\n8\t4.0\n"),
        ("perspectrum-stance", ["support", "refute"], "stance_test_predictions.txt", "1\n0\n"),
    ],
)
def test_submissions(tmp_path, name, predictions, file, text):
    published.write_submission(name, pd.DataFrame({"id": ["7", "8"]}), predictions, tmp_path)
    assert (tmp_path / file).read_text() == text
    assert published.default_metric(name) == ("spearman" if name == "claire-b" else "accuracy")


@pytest.mark.parametrize(
    ("text", "slices"),
    [("very hot, Mr. Li, very icy", ("yes", "yes")), ("It is hot.Then icy", ("no", "no"))],
)
def test_cont2lex_slices(text, slices):
    spans = [(text.index(word), text.index(word) + 3) for word in ("icy", "hot")]
    assert cont2lex.derived_slices(text, *spans) == slices


def test_downloads_are_checked_and_cached(tmp_path, monkeypatch):
    (served := tmp_path / "served" / "a  b").mkdir(parents=True)
    for name in ("good", "bad"):
        (served / name).write_text(name)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(_downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TUNERY_DATA", str(tmp_path / "data"))
    checksums = dict.fromkeys(["good", "bad", "gone"], hashlib.sha256(b"good").hexdigest())
    upstream = _downloads.Upstream("task", "a  b", checksums)
    try:
        path = upstream.fetch("good")
        for name, cause in (("bad", "checksum differs"), ("gone", "404")):
            with pytest.raises(InputError, match=f"{cause}.*Put that file at .*{name}"):
                upstream.fetch(name)
    finally:
        server.shutdown()
        server.server_close()
    assert upstream.fetch("good").read_text() == "good" and list(path.parent.iterdir()) == [path]
    path.write_text("edited")
    with pytest.raises(InputError, match="not the published file"):
        upstream.fetch("good")


@pytest.mark.skipif("TUNERY_DATA" not in os.environ, reason="needs the published files")
@pytest.mark.parametrize(
    ("name", "file", "score"), [("claire-a", "claire_a_test.tsv", 59.0), ("comve-a", "subtaskA_answers.csv", 94.5)]
)
def test_the_kept_predictions_have_the_score_that_the_docs_give(name, file, score):
    root, task = Path(__file__).parents[2], published.task(name)
    lines = (root / "benchmarks/results" / file).read_text().splitlines()
    answers, gold = dict(line.split(task.submission.delimiter) for line in lines), task.tables()["test"]
    assert round(100 * (gold[task.submission.id_columns[0]].map(answers) == gold.label).mean(), 1) == score
    assert f"| {score} |" in (root / "docs/results.md").read_text()
