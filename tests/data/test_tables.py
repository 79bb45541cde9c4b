import csv
import gzip
import io
import json
import random
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tunery.data import limits, tables
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks, read_table
from tunery_trainables.errors import InputError

ROWS = [["Café “Zoë”, 5 €", "NA"], ['He said "no"; twice', "007"], ["two\nlines", "null"], ["None", "1.0"]]
NAMES = ["text", "label"]


def read(source, expect=NAMES, **options):
    table = read_table(source, ReadOptions(**options), expect)
    return [list(table.columns), *table.to_numpy().tolist()]


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


CLEAN = as_csv([NAMES, *ROWS])
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": as_csv([NAMES, *ROWS], delimiter=";"),
    "tabs.tsv": as_csv([NAMES, *ROWS], delimiter="\t"),
    "tabs.csv": as_csv([NAMES, *ROWS], delimiter="\t"),
    "all-quoted.csv": as_csv([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode-text.txt": as_csv([NAMES, *ROWS], delimiter="\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "titles.csv": "Export of 3 May\nBy Ann, support\n\n" + CLEAN,
    "padded-titles.csv": "Export,\n,\n" + CLEAN,
    "sep-line.csv": "sep=;\n" + as_csv([NAMES, *ROWS], delimiter=";"),
    "empty-rows.csv": as_csv([NAMES, [], *ROWS[:2], ["", ""], *ROWS[2:], [], []]),
    "empty-columns.csv": as_csv([[*row, "", ""] for row in [NAMES, *ROWS]]),
    "joined.csv": as_csv([NAMES, *ROWS[:2], NAMES, *ROWS[2:]]),
    "packed.CSV.GZ": gzip.compress(CLEAN.encode()),
    "records.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "rows": RECORDS}),
    "by-column.json": pd.DataFrame(RECORDS).to_json(),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_saved_form_gives_the_same_table(write, name):
    assert read(write(name, FORMS[name])) == [NAMES, *ROWS]


@pytest.mark.parametrize("seed", range(150))
def test_random_tables_survive_any_dialect_and_chunk_size(write, seed):
    draw = random.Random(seed)
    pieces = ["word", "é", " ", ",", ";", "\t", '"', "'", "\n", "|", "NA", "007", "\\", "@", "<b>"]
    names = draw.sample(["text", "label", "note", "when"], 4)
    rows = [["x" + "".join(draw.choices(pieces, k=draw.randrange(6))) for _ in names] for _ in range(12)]
    text = as_csv([names, *rows], delimiter=draw.choice(",;\t|"), lineterminator=draw.choice(["\n", "\r\n"]))
    path = write("table.csv", text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    chunks = list(read_chunks(path, ReadOptions(), NAMES, rows=draw.randrange(1, 15)))
    assert all(list(chunk.columns) == names for chunk in chunks)
    assert pd.concat(chunks).to_numpy().tolist() == rows


@pytest.mark.parametrize("title", ["", "An export\n"])
@pytest.mark.parametrize("texts", [['"Open', "middle", 'shut"'], ['"Quoted" start', "a", "b"], ['"x', "y", "z"]])
def test_quotes_are_plain_text_in_a_tsv(write, texts, title):
    rows = [*[["filler", "a"]] * 300, *([text, "b"] for text in texts)]
    path = write("a.tsv", title + "\n".join("\t".join(row) for row in [NAMES, *rows]))
    assert read(path) == [NAMES, *rows]


def test_a_quoted_cell_may_look_like_a_row(write):
    assert read(write("a.csv", 'text,label\n"Hi, all\nit broke",bug\n'))[1:] == [["Hi, all\nit broke", "bug"]]


def test_spaces_after_commas_do_not_hide_quotes(write):
    assert read(write("a.csv", 'label, text\na, "one, two"\n')) == [["label", "text"], ["a", "one, two"]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(write, encoding):
    text = "text,label\n" + "a plain row of text,a\n" * 20_000 + "<meta charset=latin1> café,b\n"
    assert read(write("a.csv", text.encode(encoding)))[-1] == ["<meta charset=latin1> café", "b"]


def test_another_encoding_is_named(write):
    assert read(write("a.csv", "text,label\nПривет,a".encode("cp1251")), encoding="cp1251")[1][0] == "Привет"


def test_a_file_without_a_header_loses_no_row(write):
    path = write("a.csv", "hello,id\nhalo,id\nhi,en\n")
    assert read(path) == [["column1", "column2"], ["hello", "id"], ["halo", "id"], ["hi", "en"]]
    assert len(read(write("b.csv", "hi,x\nyo,y\n"), ["column1"])) == 3
    assert read(write("c.csv", "hi,x\nyo,y\n"), header=False)[1] == ["hi", "x"]
    assert read(write("d.csv", "hi there@x\n"), delimiter="@", header=False)[1] == ["hi there", "x"]


def test_lines_keep_their_commas_quotes_and_blanks(write):
    lines = ["Well, yes", "", '"So, no"', "Hm, maybe"]
    path = write("a.txt", "\n".join(lines) + "\n\n")
    for name in ("message", "column1"):
        assert read(path, [name]) == [[name], *([line] for line in lines)]


def test_a_csv_of_one_column_keeps_its_empty_texts(write):
    assert read(write("a.csv", 'text\n"a, b"\n\nc, d\n""\n')) == [["text"], ["a, b"], [""], ["c, d"], [""]]


def test_json_keeps_late_keys_nested_keys_and_spellings(write):
    path = write("a.jsonl", '{"data": {"text": "a"}, "n": 1.50}\n{"n": null, "label": ["x"], "ok": true}\n')
    assert read(path) == [["data.text", "n", "label", "ok"], ["a", "1.50", "", ""], ["", "", "x", "true"]]


def test_a_workbook_gives_the_sheet_with_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for row in (["Export"], [], NAMES, ["007", 1], [], ["NA", 2.5]):
        (book["May"] if "May" in book else book.create_sheet("May")).append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert read(path) == [NAMES, ["007", "1"], ["NA", "2.5"]]
    book.copy_worksheet(book["May"])
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        read(path)
    assert len(read(path, sheet="may")) == 3


def test_typed_cells_become_the_text_a_person_would_type():
    frame = pd.DataFrame(
        {"a": [1.0, np.nan], "b": pd.array([2**60 + 1, None]), "c": np.float32([0.1, 2]), 7: [True, None]},
        index=[5, 5],
    )
    assert read(frame) == [["a", "b", "c", "7"], ["1", str(2**60 + 1), "0.1", "True"], ["", "", "2", ""]]
    assert read(["x", None], ["message"]) == [["message"], ["x"], [""]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.jsonl", "\n", "empty"),
        ("a.csv", "text,label\nfine,a\none, two,b\n", "Row 3 has 3 cells"),
        ("a.csv", 'text,label\n"a, b",x\n"open,y\nc,z\n', "Line 3 has a quote"),
        ("a.csv", 'text,label\n"open,a\nb,b\nshut",a\n', "--no-quotes"),
        ("a.csv", b"text,label\ncaf\xc3\xa9,a\ncaf\xe9,a\n", "--encoding"),
        ("a.csv", b"PK\x03\x04\x14\x00\x00\x00\x08\x00", "not a text file|--encoding"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 is not valid JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("a.parquet", "text", "cannot be read"),
        ("a.xlsx", "text", "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_broken_file_is_refused_in_one_line(write, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(write(name, content))
    assert name in str(error.value) and "\n" not in str(error.value)


def test_a_mistyped_path_is_not_looked_up_on_the_hub():
    with pytest.raises(InputError, match="There is no file"):
        read("exports/may.csv")
    with pytest.raises(InputError, match="Did you mean 'claire-a'"):
        read("claire_a")


def test_long_cells_pass_and_limits_refuse(write, monkeypatch):
    path = write("a.csv", "text,label\n" + "word " * 100_000 + ",a\n")
    assert len(read(path)[1][0]) == 500_000
    monkeypatch.setattr(tables, "MAX_CELL_CHARACTERS", 1000)
    with pytest.raises(InputError, match="over 1,000 characters"):
        read(path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(path)


@pytest.mark.parametrize(("name", "line"), [("a.tsv", '"%s"\ta\n'), ("a.jsonl", '{"text": "%s"}\n')])
def test_chunks_need_no_more_memory_for_a_longer_file(write, name, line):
    def peak(rows):
        path = write(name, line % ("word " * 200) * rows)
        tracemalloc.start()
        assert sum(map(len, read_chunks(path, ReadOptions(), NAMES, rows=200))) == rows
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(12_000) < 1.5 * peak(3_000)
