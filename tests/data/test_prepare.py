import pandas as pd
import pytest
from pydantic import ValidationError

from tunery.data.hashing import row_hashes
from tunery.data.prepare import labelled_examples, prepare
from tunery.data.settings import DataSettings, ReadOptions
from tunery.data.splits import SPLITS
from tunery.data.tables import read_table
from tunery.data.task import TaskData
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN


def prepared(data=None, validation=None, test=None, **settings):
    return prepare(DataSettings(**settings), {"data": data, "validation": validation, "test": test})


def answers(data):
    """Each text's label, or its number."""
    examples = [example for split in SPLITS for example in data.examples(split)]
    labels = data.problem.labels
    return {it.sequences()[0][0]: labels[it.target] if labels else it.target for it in examples}


def noticed(data, text):
    return any(text in notice for notice in data.notices)


def test_spellings_of_a_class_are_merged_and_reported(labelled):
    data = prepared(labelled(["Spam", "Spam", "spam", "spam ", "1", "1.0", "007", "7", "NA", "10", "", " "] * 4))
    assert data.problem.labels == ("1", "007", "7", "10", "NA", "Spam")
    assert noticed(data, "'Spam', 'spam', 'spam ' are one class") and noticed(data, "8 rows without a label")
    assert len(answers(data)) == 40


def test_rare_classes_are_trained_on_and_a_typo_is_pointed_out(labelled):
    data = prepared(labelled(["billing", "other"] * 20 + ["biling", "two", "two"]))
    assert {example.target for example in data.examples("train")} == {0, 1, 2, 3}
    assert noticed(data, "If it means 'billing'") and noticed(data, "No validation row has the class 'biling'")


def test_test_labels_touch_nothing_else(labelled):
    train = labelled(["b", "c"] * 20)
    plain, odd = (prepared(train, test=labelled(labels, seed=1)) for labels in (["b"] * 3, ["a", "B", "B"]))
    assert plain.problem == odd.problem
    assert all(plain.examples(split) == odd.examples(split) for split in ("train", "validation"))
    assert [example.target for example in odd.examples("test")] == [UNSEEN, 0, 0]
    assert noticed(odd, "lacks ('a') counts as an error in 1 test row.")


def test_an_unlabelled_test_file_keeps_every_row_and_column(labelled):
    data = prepared(labelled(["a", "b"] * 20), test=pd.DataFrame({"key": [1, 2], "TEXT": ["hello", ""]}))
    assert [example.target for example in data.examples("test")] == [None, None]
    assert data.table("test").to_dict("list") == {"key": ["1", "2"], "text": ["hello", ""]}


def test_held_out_rows_are_left_out_of_training(labelled):
    train = labelled(["a", "b"] * 20)
    data = prepared(train, train[:4].assign(text=train["text"][:4].str.upper() + "!"), train[4:7])
    assert data.table("train")["text"].tolist() == train["text"][7:].tolist()
    assert noticed(data, "Left 4 rows out of training") and noticed(data, "Left 3 rows")
    with pytest.raises(InputError, match="All training rows"):
        prepared(train, test=train)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["a"] * 30, {}, "only one class"),
        (["a", "b"], {}, "too few"),
        ([""] * 30, {}, "No row has a label"),
        ([str(i / 7) for i in range(30)], {}, "--regression"),
        ([f"id-{i}" for i in range(30)], {}, "no classes"),
        ([["a", "b"], ["a"]] * 9, {}, "several labels"),
        (["a", "b"] * 9, {"label": "labl"}, "Did you mean 'label'"),
        (["a", "b"] * 9, {"text": "label"}, "both the label and an input"),
        (["1", "2", "high"] * 9, {"regression": True}, "'high' in row 3"),
        (["1,250", "3"] * 9, {"regression": True}, "--decimal"),
    ],
)
def test_unusable_labels_are_refused(labelled, labels, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(labelled(labels), **settings)


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["3,5", "1.200,25", "-2"], None, [3.5, 1200.25, -2]),
        (["1,200.5", "1e-2", "1.250"], None, [1200.5, 0.01, 1.25]),
        (["1,250", "3"], ",", [1.25, 3]),
        (["1,250", "3", "n/a", "#DIV/0!"], ".", [1250, 3]),
    ],
)
def test_regression_targets(labelled, cells, decimal, numbers):
    table = labelled(cells * 5)
    found = answers(prepared(table, regression=True, decimal=decimal))
    assert [found[text] for text in table["text"] if text in found] == numbers * 5


@pytest.mark.parametrize(
    ("labels", "names"), [("AB", "AB"), ("ab", "ab"), ("01", "01"), ("12", "12"), ("xy", "xy"), (None, "xy")]
)
def test_a_choice_is_labelled_by_letter_number_column_or_text(sentences, labels, names):
    table = pd.DataFrame({"x": sentences(20), "y": sentences(20, seed=1)})
    table["label"] = [labels[row % 2] if labels else table.iloc[row, row % 2] for row in range(20)]
    data = prepared(table, options=["x", "y"])
    assert data.problem.labels == tuple(names)
    assert [answers(data)[text] for text in table["x"]] == list(names * 10)


@pytest.mark.parametrize("heading", ["", "sentiment\n"])
def test_labels_by_line(write, sentences, heading):
    texts = sentences(20)
    files = {"data": write("a.txt", "\n".join(texts)), "labels": write("b.txt", heading + "x\ny\n" * 10)}
    data = prepare(DataSettings(**files))
    assert answers(data) == dict(zip(texts, "xy" * 10, strict=True))
    assert len(data.columns.examples(read_table(files["data"], ReadOptions(), data.columns.inputs))) == 20
    with pytest.raises(InputError, match="22 labels for 20 rows"):
        prepare(DataSettings(**files | {"labels": write("c.txt", "x\ny\n" * 11)}))


@pytest.mark.parametrize("heading", ["", "ID;answer\n"])
def test_labels_by_id(write, sentences, heading):
    table = pd.DataFrame({"text": sentences(21), "id": range(21)})
    lines = [f"{row};{'xy'[row % 2]}\n" for row in reversed(range(20))]
    data = prepared(table, labels=write("b.csv", heading + "".join(lines)))
    assert answers(data) == dict(zip(table["text"], "xy" * 10, strict=False))
    with pytest.raises(InputError, match="the id '0' the labels"):
        prepared(table, labels=write("c.csv", "".join(lines) + "0;y\n"))


def test_the_text_column_is_never_an_id_or_a_giveaway(sentences):
    labels = ["refund", "delivery"] * 20
    table = pd.DataFrame(
        {
            "Ticket ID": sentences(40, 1),
            "ref": [f"AB-{row}-x" for row in range(40)],
            "queue": [f"the long name of team {label[:2]} in full" for label in labels],
            "resolution": [f"closed as {it} by {who}" for it, who in zip(labels, sentences(40, 2), strict=True)],
            "customer": [name.title() for name in sentences(40, 3, words=2)],
            "message": sentences(40),
            "label": labels,
        }
    )
    assert prepared(table).columns.text == ("message",)
    with pytest.raises(InputError, match=r"'message', 'subject'.*--text"):
        prepared(table.assign(subject=sentences(40, 4, words=5)))
    with pytest.raises(InputError, match="--text"):
        prepared(table.drop(columns=["message", "customer"]))


def test_a_model_of_a_headerless_file_can_evaluate_another(write, sentences):
    lines = [f"{text}@{'xy'[row % 2]}\n" for row, text in enumerate(sentences(30))]
    data = prepare(DataSettings(data=write("a.txt", "".join(lines))))
    source = write("b.txt", "good@Y\nbad@z\nGood!@x\nnone@\n")
    examples, notices = labelled_examples(source, data.columns, data.problem, data.label, ReadOptions())
    assert [(it.segments[0], it.target) for it in examples] == [("good", 1), ("bad", UNSEEN), ("Good!", 0)]
    assert examples[0].group == examples[2].group != examples[1].group
    assert len(notices) == 2


def test_a_guess_of_windows_1252_is_reported(write, labelled):
    text = labelled(["é", "b"] * 10).to_csv(index=False)
    for encoding in ("utf-8", "cp1252"):
        data = prepare(DataSettings(data=write("a.csv", text.encode(encoding))))
        assert data.problem.labels == ("b", "é") and noticed(data, "--encoding") == (encoding == "cp1252")


def test_a_dataset_dict_brings_its_splits_and_class_names(sentences, monkeypatch):
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"]))
    parts = {"train": [0, 1] * 10, "dev": [1, 0], "test": [-1] * 3}
    loaded = datasets.DatasetDict(
        {
            name: datasets.Dataset.from_dict({"text": sentences(len(it), len(it)), "label": it}, features)
            for name, it in parts.items()
        }
    )
    data = prepared(loaded)
    assert data.table("validation")["label"].tolist() == ["yes", "no"]
    assert [example.target for example in data.examples("test")] == [None] * 3
    assert loaded["train"][0]["label"] == 0
    monkeypatch.setattr(datasets, "load_dataset", lambda *name: {("owner/name", "small"): loaded}[name])
    assert prepare(DataSettings(data="hf:owner/name/small")).fingerprints() == data.fingerprints()
    with pytest.raises(InputError, match="cannot be loaded from the Hub"):
        prepare(DataSettings(data="owner/other"))


def test_task_data_survives_saving_and_leaves_the_frame_alone(labelled, tmp_path):
    table = labelled(["a", "b"] * 20).assign(team="x", unused=1)
    before = table.copy()
    data = prepared(table, slices="team")
    data.save(tmp_path)
    loaded = TaskData.load(tmp_path)
    assert table.equals(before) and list(loaded.table("test")) == ["text", "label", "team"]
    assert (loaded.describe(), loaded.fingerprints()) == (data.describe(), data.fingerprints())
    assert all(loaded.examples(split) == data.examples(split) for split in SPLITS)
    assert loaded.row_hashes("train").tolist() == row_hashes(data.examples("train")).tolist()
    assert prepared(table[::-1]).fingerprints()["train"] != data.fingerprints()["train"]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Where is the card that I ordered from the café", True),
        ("card lost refund", True),
        ("Meine Karte ist nicht angekommen", False),
        ("la tarjeta no llega", False),
        ("Где моя карта", False),
        ("我的卡在哪里", False),
    ],
)
def test_language(text, english):
    table = pd.DataFrame({"text": [f"{text} {row}" for row in range(30)], "label": ["a", "b"] * 15})
    assert prepared(table).english == english


def test_paths_are_resolved_and_names_are_not(tmp_path):
    names = {"data": "claire-a", "validation": "owner/name", "test": "comve-a:test"}
    settings = DataSettings(**names, labels="gold/a.csv").resolve_paths(tmp_path)
    assert settings == DataSettings(**names, labels=str(tmp_path / "gold/a.csv"))


@pytest.mark.parametrize(
    "settings", [{"delimiter": "ab"}, {"encoding": "klingon"}, {"options": ["a"]}, {"test_share": 0.9}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        DataSettings(**settings)
