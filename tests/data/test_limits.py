"""Small files that would take gigabytes. Memory is measured, as a refusal that comes after the harm is none."""

import gzip
import io
import json
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tunery.data import limits
from tunery.data.files import BLOCK
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks, read_table
from tunery.store.backbones import add_backbone
from tunery.sweep import load_sweep
from tunery_trainables.errors import InputError

MB = 2**20
NAMES = ["text", "label"]


def packed(start, piece, megabytes):
    """Members of a gzip follow one another, so a megabyte is packed only once."""
    return gzip.compress(start) + gzip.compress(piece * max(1, MB // len(piece))) * megabytes


def whole(path, **options):
    return read_table(path, ReadOptions(**options), NAMES)


def streamed(path):
    return [len(chunk) for chunk in read_chunks(path, ReadOptions(), NAMES)]


@contextmanager
def refused(path, message, megabytes=200):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message) as error:
            yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert str(path) in str(error.value) and "\n" not in str(error.value)
    assert peak < megabytes * MB


def one_text_many_times(path, characters, rows, nested=False):
    texts = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * characters])
    column = pa.StructArray.from_arrays([texts], ["text"]) if nested else texts
    pq.write_table(pa.table({"text": column}), path, store_schema=False, compression="zstd")
    return path


def workbook(cells):
    book = openpyxl.Workbook()
    book.active.append(NAMES)
    for place, value in cells.items():
        book.active[place] = value
    return book


@pytest.mark.parametrize(("name", "line"), [("a.csv.gz", b"some words " * 90 + b",a\n"), ("a.json.gz", b" ")])
def test_a_gzip_is_measured_before_it_is_read(write, name, line):
    with refused(path := write(name, packed(b"", line, 500)), "times its size", megabytes=10):
        whole(path)


def test_the_file_limit_holds_for_the_unpacked_size(write, sentences, monkeypatch):
    text = "\n".join(sentences(1000)).encode()
    path = write("a.txt.gz", gzip.compress(text))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(text) - 1)
    with refused(path, "over the limit"):
        whole(path)
    assert sum(streamed(path)) == 1000


@pytest.mark.parametrize("name", ["a.csv.gz", "a.txt.gz", "a.jsonl.gz", "a.json.gz"])
@pytest.mark.parametrize("start", [b"", b'"text"\n' * 300], ids=["first", "late"])
def test_an_endless_line_is_refused_while_streaming(write, name, start):
    with refused(path := write(name, packed(start, b"a", 500)), "has over 50,000,000 characters|times its size"):
        streamed(path)


def test_a_json_document_may_be_one_long_line(write, monkeypatch):
    monkeypatch.setattr("tunery.data.records.MAX_LINE_CHARACTERS", 100)
    monkeypatch.setattr("tunery.data.files.MAX_LINE_CHARACTERS", 100)
    assert len(whole(write("a.json", json.dumps([{"text": "a"}] * 100)))) == 100


@pytest.mark.parametrize(("name", "line"), [("a.txt.gz", b"%s\n"), ("a.jsonl.gz", b'{"text": "%s"}\n')])
def test_long_rows_stream_in_shorter_chunks_whatever_their_sum(write, name, line, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", MB)
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 0)
    lengths = streamed(write(name, packed(b"", line % (b"a" * (MB - 100)), 6)))
    assert lengths == [2, 2, 2]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,label" + ",x" * 30_000), ("a.jsonl", "".join(f'{{"{n}": 1}}\n' for n in range(30_000)))],
    ids=["csv", "jsonl"],
)
def test_countless_columns_are_refused(write, name, content):
    with refused(path := write(name, content), "20,000 columns"):
        whole(path)


@pytest.mark.parametrize("offset", [-2, -1, 0])
def test_an_accent_across_two_blocks_is_still_utf_8(write, offset):
    text = "a" * (BLOCK + offset) + "é and more"
    assert whole(write("a.txt", text)).text[0] == text


@pytest.mark.parametrize("nested", [False, True])
def test_a_parquet_dictionary_is_not_written_out_at_once(tmp_path, nested):
    path = one_text_many_times(tmp_path / "a.parquet", 50_000, 10_000, nested)
    assert len(next(read_chunks(path, ReadOptions()))) * 50_000 <= limits.CHUNK_BYTES
    with refused(path, "times its size"):
        whole(path)


def test_a_parquet_page_is_measured_before_it_is_read(tmp_path):
    table = pa.table({"text": ["x" * MB] * 70})
    pq.write_table(table, path := tmp_path / "a.parquet", compression="zstd", use_dictionary=False)
    with refused(path, "times its size"):
        streamed(path)


def test_every_kind_of_parquet_column_is_read(tmp_path):
    columns = {
        "text": ["a", None],
        "none": pa.array([None, None], pa.string()),
        "kind": pa.array(["x", "y"]).dictionary_encode(),
        "tags": [["p"], []],
        "meta": [{"by": "me", "n": 1}, None],
        "pairs": pa.array([[("k", "v")], []], pa.map_(pa.string(), pa.string())),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=1)
    table = whole(tmp_path / "a.parquet")
    assert table[["text", "kind", "meta.by"]].to_numpy().tolist() == [["a", "x", "me"], ["", "y", ""]]
    pq.write_table(pa.table(columns)[:0], tmp_path / "a.parquet")
    assert list(whole(tmp_path / "a.parquet")) == list(table)


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path):
    book = workbook({"Z1000000": "x"})
    book.create_sheet("rows").append(NAMES)
    book["rows"].append(["fine", "a"])
    book.save(path := tmp_path / "a.xlsx")
    with refused(path, "stray cells", megabytes=10):
        whole(path)
    assert whole(path, sheet="rows").text.tolist() == ["fine"]


def test_an_ods_cell_that_is_repeated_is_refused(write):
    cell = f'<table:table-cell table:number-columns-repeated="20" office:value-type="string"><text:p>{"x" * 2000}'
    row = f'<table:table-row table:number-rows-repeated="20000">{cell}</text:p></table:table-cell></table:table-row>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="rows">{row}</table:table>')
    with refused(path := write("a.ods", content.getvalue()), "cannot be unpacked", megabytes=10):
        whole(path)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("content", ["[" * 100_000, '{"a":' * 900 + "1" + "}" * 900 + "\n"], ids=["lists", "objects"])
def test_deep_json_is_refused(write, name, content):
    with refused(path := write(name, '{"a":' * 200 + content.strip() + "}" * 200), "nested too deeply"):
        whole(path)


def aliases(form):
    levels = [f"  a{n}: &a{n} " + form % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, 8)]
    return "\n".join(["parameters:", "  a0: &a0 {x: 1}", *levels])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (aliases("[%s]"), "aliases written out"),
        (aliases("{<<: [%s]}"), "aliases written out"),
        ("# a comment\n" * 100_000, "over 1,000,000 characters"),
        ("parameters: &a {a: *a}", "nested too deeply"),
        ("parameters: {a: " + "[" * 300 + "]" * 300 + "}", "nested too deeply"),
        ("parameters:\n" + "- " * 5000 + "a", "nested too deeply"),
        ("name: 2024-13-01", "not valid YAML"),
    ],
    ids=["aliases", "merges", "long", "circular", "deep", "deeper", "date"],
)
def test_a_sweep_file_is_measured_with_its_aliases_written_out(tmp_path, content, message):
    (path := tmp_path / "sweep.yaml").write_text(content)
    with refused(path, message, megabytes=10):
        load_sweep(path, {})


def test_a_sweep_file_may_use_aliases(tmp_path):
    (path := tmp_path / "sweep.yaml").write_text("tasks: [&first {name: a, trials: 3}, {<<: *first, name: b}]")
    assert [task.trials for task in load_sweep(path, {}).tasks] == [3, 3]


@pytest.mark.parametrize(
    ("start", "piece", "message"),
    [
        (b"", b"a", "first line has over"),
        (b"a 1 2\n", b"a", "a line has over|times its size"),
        (b"1 2\n", b"\xff", "a word has over|times its size"),
        (b"1 999999999\n", b"a ", "dimensions"),
        (b"", b"a" + b" 0" * 300 + b"\n", "times its size"),
    ],
    ids=["first line", "later line", "binary word", "width", "repeats"],
)
def test_packed_word_vectors_are_refused_as_they_grow(tmp_path, start, piece, message):
    (path := tmp_path / "vectors.txt.gz").write_bytes(packed(start, piece, 300))
    with refused(path, message, megabytes=100):
        add_backbone(str(path), path, tmp_path / "staged")
