"""The same rows as each tool writes them."""

import gzip
import json

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tunery.data import limits
from tunery.data.prepare import labelled_examples
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks, read_table
from tunery.sweep import is_sweep_file, load_sweep
from tunery_trainables.errors import InputError

CLASSES = ["billing", "delivery", "login"]


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def lines(items):
    return "".join(f"{item}\n" for item in items)


def escaped(text):
    return '"' + text.replace('"', '\\"') + '"'


def by_class(rows):
    return {name: [text for text in rows if rows[text] == name] for name in CLASSES}


def rasa(rows):
    blocks = (
        f"- intent: {name}\n  examples: |\n" + lines(f"    - {it}" for it in own)
        for name, own in by_class(rows).items()
    )
    return 'version: "3.1"\nnlu:\n' + "".join(blocks)


def each(form):
    return lambda rows: lines(form(text, label) for text, label in rows.items())


def numbered(header, mark):
    return lambda rows: (
        header + lines(mark.join(map(escaped, [str(n), text, rows[text]])) for n, text in enumerate(rows, 1))
    )


FORMS = {
    "fasttext.txt": each(lambda text, label: f"__label__{label} {text}"),
    "fasttext-tab.tsv": each(lambda text, label: f"__label__{label}\t{text}"),
    "fasttext-last.train": each(lambda text, label: f"{text} __LABEL__{label}"),
    "fasttext-comma.txt": each(lambda text, label: f"__label__{label} , {text}"),
    "spark.csv": lambda rows: "text,label\n" + each(lambda text, label: f"{escaped(text)},{label}")(rows),
    "r.tsv": numbered('"text"\t"label"\n', "\t"),
    "r-default.txt": numbered('"TEXT" "LABEL"\n', " "),
    "two-headers.tsv": lambda rows: "Ticket\tOutcome\nmessage\tLabel\n" + each(lambda *row: "\t".join(row))(rows),
    "nlu.yml": rasa,
    "rasa.json": lambda rows: dumps(
        {
            "rasa_nlu_data": {
                "common_examples": [{"text": text, "intent": rows[text], "entities": []} for text in rows],
                "entity_synonyms": [{"value": "fee", "synonyms": ["charge"]}],
            }
        }
    ),
    "by-class.json": lambda rows: dumps(by_class(rows)),
    "by-split.json": lambda rows: dumps({"Train": list(rows.items())[:24], "DEV": list(rows.items())[24:]}),
    "spacy.jsonl": each(lambda text, label: dumps({"text": text, "cats": {it: float(it == label) for it in CLASSES}})),
    "spacy-2.json": lambda rows: dumps([[text, {"cats": {it: it == rows[text] for it in CLASSES}}] for text in rows]),
    "prodigy.jsonl": each(lambda text, label: dumps({"text": text, "accept": [label], "answer": "Accept"})),
    "argilla.jsonl": each(
        lambda text, label: dumps({"fields": {"body": text}, "responses": {"topic": [{"value": label}]}})
    ),
    "argilla-1.jsonl": each(
        lambda text, label: dumps({"fields": {"text": text}, "responses": [{"values": {"topic": {"value": label}}}]})
    ),
    "studio.json": lambda rows: dumps(
        [{"data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [rows[text]]}}]}]} for text in rows]
    ),
}
SAVED = {
    "plain": lambda name, text: (name, text),
    "crlf and a mark": lambda name, text: (name, text.replace("\n", "\r\n").encode("utf-8-sig")),
    "cr and utf-16": lambda name, text: (name, text.replace("\n", "\r").encode("utf-16")),
    "cp1252 in capitals": lambda name, text: (name.upper(), text.encode("cp1252")),
    "gzip": lambda name, text: (f"{name}.gz", gzip.compress(text.encode())),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_rows_however_it_is_saved(write, load, rows, name, saved):
    data = load(write(*SAVED[saved](name, FORMS[name](rows))))
    assert data.answers == rows
    assert any("Windows-1252" in notice for notice in data.notices) == saved.startswith("cp1252")


@pytest.mark.parametrize("name", FORMS)
def test_each_form_can_be_evaluated_on_and_predicted(write, load, rows, name):
    data = load(path := write(name, FORMS[name](rows)))
    examples, _ = labelled_examples(path, data.columns, data.problem, data.label, ReadOptions())
    assert {it.segments[0]: CLASSES[it.target] for it in examples} == rows
    chunks = list(read_chunks(path, ReadOptions(), data.columns.inputs, rows=7))
    assert sorted(pd.concat(chunks)[data.columns.text[0]]) == sorted(rows) and len(chunks) == 5


def table(path, expect=("text", "label"), **options):
    return read_table(path, ReadOptions(**options), expect).to_numpy().tolist()


def test_a_table_stays_one_though_its_labels_look_like_fasttext(write):
    assert table(write("a.csv", "label,text\n__label__a,one two\n")) == [["__label__a", "one two"]]
    path = write("a.txt", "__label__a\tone two\n__label__a\tthree four\n")
    assert (
        table(path, ["column2"])
        == table(path, delimiter="tab")
        == [["__label__a", "one two"], ["__label__a", "three four"]]
    )


@pytest.mark.parametrize("form", ["__label__{1}", "{0}\t__label__{1}"])
def test_a_file_of_labels_is_not_fasttext(write, load, rows, form):
    labels = write("labels.txt", lines(form.format(*row) for row in enumerate(rows.values())))
    data = load(pd.DataFrame({"text": list(rows), "id": range(30)}), labels=labels)
    assert data.answers == {text: f"__label__{label}" for text, label in rows.items()}


def test_backslashes_escape_only_in_the_quoted_cells_of_a_file_that_needs_it(write):
    spark = 'text,label\n"a \\"b\\"\nc, \\"d\\" \\\\",x\nC:\\temp\\\\a,y\n"",z\n'
    assert table(write("a.csv", spark)) == [['a "b"\nc, "d" \\', "x"], ["C:\\temp\\\\a", "y"], ["", "z"]]
    assert table(write("b.csv", 'text,label\n"a, C:\\",x\n"b \\"" c",y\n')) == [["a, C:\\", "x"], ['b \\" c', "y"]]


def test_a_bare_na_among_quoted_texts_is_missing(write):
    path = write("a.csv", '"text","label"\n"a,NA,b",NA\n"c\nNA","NA"\n')
    assert table(path) == [["a,NA,b", ""], ["c\nNA", "NA"]]


def test_commas_in_every_text_are_not_taken_for_row_names(write):
    with pytest.raises(InputError, match="Row 2 has 3 cells"):
        table(write("a.csv", "text,label\nWell, yes,a\nOh, no,b\n"))


def test_the_lower_of_two_header_rows_names_the_columns(write, load, rows):
    path = write("a.tsv", "Details\tValues\nreview\tstars\n" + lines(f"{text}\t{n / 4}" for n, text in enumerate(rows)))
    with pytest.raises(InputError, match="Choose from: review, stars"):
        load(path, regression=True)
    assert load(path, label="stars", regression=True).answers == {text: n / 4 for n, text in enumerate(rows)}


def test_rasa_marks_and_other_blocks_are_no_text(write):
    content = """
nlu:
- intent: no
  examples: |
    - to [Berlin](city) or [Bonn]{"entity": "city", "role": "to"}, [sic]
- synonym: city
  examples: |
    - town
- intent: 007
  examples:
  - text: |
      bond
    metadata: {mood: calm}
"""
    assert table(write("a.yml", content)) == [["to Berlin or Bonn, [sic]", "no"], ["bond", "007"]]
    with pytest.raises(InputError, match="Line 2 is not valid YAML"):
        table(write("b.yml", "nlu:\n- a: b: c\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rasa_data_is_no_sweep_file(tmp_path, rows, encoding):
    (tmp_path / "nlu.yml").write_text("nlu:" + rasa(rows).partition("nlu:")[2], encoding)
    (tmp_path / "sweep.yml").write_text("data: nlu.yml\n")
    assert not is_sweep_file(tmp_path / "nlu.yml") and is_sweep_file(tmp_path / "sweep.yml")
    with pytest.raises(InputError, match=r"starts with `data: nlu\.yml`"):
        load_sweep(tmp_path / "nlu.yml", {})
    assert load_sweep(tmp_path / "sweep.yml", {}).data == str(tmp_path / "nlu.yml")


def test_lists_under_the_names_of_columns_are_no_classes(write, load, rows):
    path = write("a.json", dumps({"message": list(rows), "topic": list(rows.values())}))
    with pytest.raises(InputError, match="Choose from: message, topic"):
        load(path)
    assert load(path, label="topic").answers == rows


def dataset(rows, names, withheld=False):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=names))
    numbers = [-1 if withheld else names.index(label) for label in rows.values()]
    return datasets.Dataset.from_dict({"text": list(rows), "label": numbers}, features)


def parts(rows):
    items = list(rows.items())
    return {
        "train": dataset(dict(items[:18]), CLASSES),
        "validation": dataset(dict(items[18:24]), CLASSES[::-1]),
        "test": dataset(dict(items[24:]), CLASSES, withheld=True),
    }


def sizes(data):
    return [len(frame) for frame in data.frames.values()]


def test_the_classes_of_parquet_files_are_matched_by_name(tmp_path, load, rows):
    for split, part in parts(rows).items():
        part.to_parquet(tmp_path / f"{split}-00000-of-00001.parquet")
    test, train, validation = map(str, sorted(tmp_path.iterdir()))
    for data in (load(train, validation=validation, test=test), load(tmp_path)):
        assert data.answers == dict(list(rows.items())[:24]) and sizes(data) == [18, 6, 6]

    by_number = load(train, literal_labels=True)
    examples, _ = labelled_examples(train, by_number.columns, by_number.problem, "label", ReadOptions())
    assert by_number.problem.labels == ("0", "1", "2") and [it.target for it in examples] == [0, 1, 2] * 6


def test_save_to_disk_is_read_without_its_caches(tmp_path, load, rows):
    datasets.DatasetDict(parts(rows)).save_to_disk(tmp_path, num_shards={"train": 2})
    datasets.load_from_disk(tmp_path)["train"].map(lambda row: row)
    assert any(tmp_path.glob("train/cache-*"))
    data = load(tmp_path)
    assert data.answers == dict(list(rows.items())[:24]) and sizes(data) == [18, 6, 6]


def frame(rows):
    return pd.DataFrame({"text": list(rows), "label": list(rows.values())})


def test_feather(tmp_path, load, rows):
    frame(rows).astype({"label": "category"}).assign(n=pd.Categorical([1, 2] * 15)).to_feather(tmp_path / "a.Feather")
    assert load(tmp_path / "a.Feather").answers == rows
    (tmp_path / "cut.feather").write_bytes((tmp_path / "a.Feather").read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be read"):
        load(tmp_path / "cut.feather")


def arrow_file(path, column):
    rows = pa.table({"text": column})
    with pa.ipc.new_file(path, rows.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(rows)
    return path


def test_a_feather_file_cannot_outgrow_the_limits(tmp_path):
    with pytest.raises(InputError, match="cannot be unpacked within 256 MiB"):
        table(arrow_file(tmp_path / "a.feather", np.zeros(50_000_000)))
    path = arrow_file(
        tmp_path / "b.feather", pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["x" * 50_000])
    )
    assert len(next(read_chunks(path, ReadOptions()))) * 50_000 <= limits.CHUNK_BYTES


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_a_folder_per_class(tmp_path, load, rows):
    encodings = ["utf-8", "cp1252", "utf-16"]
    files = {f"{rows[text]}/{n}.TXT": f"{text}\r\n".encode(encodings[n % 3]) for n, text in enumerate(rows)}
    save(tmp_path, files | {"README.md": "About", "urls.txt": "a list", "login/.DS_Store": b"\0\0"})
    assert load(tmp_path).answers == rows
    save(tmp_path, {"login/scan.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})
    with pytest.raises(InputError, match=r"scan\.png"):
        load(tmp_path)


def test_folders_of_classes_within_folders_of_splits(tmp_path, load, rows):
    files = {f"{'train' if n < 24 else 'Test'}/{rows[text]}/{n}.txt": text for n, text in enumerate(rows)}
    data = load(save(tmp_path, files | {"train/unsup/0.txt": "no label", "train/urls_pos.txt": "a list"}))
    assert data.answers == rows and sorted(data.table("test").text) == sorted(list(rows)[24:])


def test_a_class_may_be_called_train(tmp_path, load, rows):
    labels = {text: {"login": "train"}.get(label, label) for text, label in rows.items()}
    assert load(save(tmp_path, {f"{labels[text]}/{n}": text for n, text in enumerate(labels)})).answers == labels


def test_a_folder_of_texts_to_predict(tmp_path):
    found = read_table(save(tmp_path, {"a.txt": "one", "my_test.txt": "two"}), ReadOptions(), ["message"])
    assert (found.message.tolist(), found.file.tolist()) == (["one", "two"], ["a.txt", "my_test.txt"])


@pytest.mark.parametrize("header", [True, False])
def test_the_parts_that_spark_writes(tmp_path, load, rows, header):
    rows |= {"short": "login"}
    pieces = (frame(rows)[:20], frame(rows)[20:30], frame(rows)[30:])
    files = {f"part-0000{n}-ab12-c000.csv": it.to_csv(index=False, header=header) for n, it in enumerate(pieces)}
    others = {"_SUCCESS": "", ".part-00000-ab12-c000.csv.crc": b"\0\1", "part-00003-ab12-c000.csv": ""}
    assert load(save(tmp_path, files | others)).answers == rows


def test_spark_keeps_a_column_in_the_names_of_folders(tmp_path, load, rows):
    rows = {text: label.replace("login", "log/in") for text, label in rows.items()}
    frame(rows).to_parquet(tmp_path, partition_cols=["label"])
    assert load(tmp_path).answers == rows


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": ""}, "empty folder"),
        ({"train.csv": "text,label\na,b", "sample_submission.csv": "id,label\n1,b"}, "sample_submission.csv, which"),
        ({"a.csv": "text,label\na,b", "b.csv": "id,label\n1,b"}, "b.csv has other columns"),
        ({"state.json": '{"_data_files": [{"filename": "data.arrow"}]}'}, "data.arrow, which is missing"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        table(save(tmp_path, files))


def test_the_limit_holds_for_a_folder_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        table(save(tmp_path, {f"a/{n}.txt": "word " * 20 for n in range(20)}))


def test_a_bare_name_is_a_folder_unless_it_is_a_published_task(tmp_path):
    save(tmp_path, {"texts/a/1.txt": "", "claire-a/run.json": "", "sweep.yaml": "data: claire-a\ntest: texts"})
    sweep = load_sweep(tmp_path / "sweep.yaml", {})
    assert (sweep.data, sweep.test) == ("claire-a", str(tmp_path / "texts"))


def test_the_command_takes_rasa_data_and_a_label_flag_for_each_class(cli, write, rows):
    marks = ["train"] * 24 + ["test"] * 6
    ticked = pd.get_dummies(pd.Series(rows)).reset_index(names="text").assign(part=marks).to_csv(index=False)
    flags = [word for name in CLASSES for word in ("--label", name)]
    for arguments in ([write("nlu.yml", rasa(rows))], [write("a.csv", ticked), *flags, "--split", "part"]):
        (task,) = json.loads(cli("run", *arguments, "--family", "ngram", "--dry-run", "--json").out)["tasks"]
        assert task["classes"] == CLASSES and sum(task["rows"].values()) == 30
    assert task["rows"]["test"] == 6
