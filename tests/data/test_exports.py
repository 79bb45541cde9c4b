"""Files as ticket systems, labelling tools and spreadsheets really write them."""

import numpy as np
import pandas as pd
import pytest

import tiny
from tunery import InputError
from tunery.data import partition
from tunery.data.labels import label_key
from tunery.data.numbers import parse_times
from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings, ReadOptions
from tunery.data.tables import read_table, source_splits
from tunery.data.writing import write_csv

TICKETS = tiny.tickets(200)
NAMES = [f"Person{'abcdefghij'[n % 10]} Family{'abcdefghijklmnopqrst'[n // 10]}" for n in range(200)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", expect=("text",), **options):
        (tmp_path / name).write_bytes(content.encode())
        return read_table(tmp_path / name, ReadOptions(**options), expect)

    return read


def inferred(**columns):
    return prepare(DataSettings(), {"data": pd.DataFrame(columns | {"label": TICKETS.label})}).columns.text


def test_the_text_column_is_inferred_only_when_it_is_clear():
    telling = TICKETS.label + " " + TICKETS.text
    assert inferred(body=TICKETS.text, customer=NAMES, note=telling) == ("body",)
    with pytest.raises(InputError, match="'description' spells out the label"):
        inferred(description=telling, customer=NAMES)
    with pytest.raises(InputError, match="Several columns hold text"):
        inferred(query=[name.lower() for name in NAMES], reply=TICKETS.text)


@pytest.mark.parametrize(
    "ascending",
    [
        ["11.2022", "12.2022", "01.2023"],
        ["13122022", "31122022", "01012023"],
        ["20121201", "20122012", "20130101"],
        ["1/1/2022 2:30:00 PM", "1/13/2022 9:30:00 AM", "1/13/2022 1:00:00 PM"],
        ["14 May 2023", "01 Jun 2023", "02 Jun 2023"],
        ["01/Jan/22 09:30 AM", "01/Jan/22 01:30 PM", "01/Feb/22 08:00 AM"],
        ["31-Dec-22", "01-Jan-23", "01-Feb-23"],
        ["Wed Oct 10 20:19:24 +0000 2018", "Fri Oct 12 01:00:00 +0000 2018", "Tue Jan 01 00:00:00 +0000 2019"],
        ["9", "10.5", "1700000000"],
    ],
)
def test_times_sort_as_times(ascending):
    assert parse_times(pd.Series(ascending, dtype="str", name="when"), None).tolist() == [1, 2, 3]


def test_a_large_file_samples_its_held_out_rows_and_never_trains_on_them(monkeypatch):
    monkeypatch.setattr(partition, "MOST_HELD_OUT", 100)
    rows, settings = tiny.tickets(6000), DataSettings(near_duplicates=False)
    before, after = (prepare(settings, {"data": rows[:count]}) for count in (4000, 6000))
    assert [len(data.examples("test")) for data in (before, after)] == [100, 100]
    assert not np.isin(before.row_hashes("test"), after.row_hashes("train")).any()
    assert len(prepare(DataSettings(test_share=0.15), {"data": rows}).examples("test")) > 800


def test_error_cells_are_no_class_and_guarded_labels_read_back():
    data = prepare(DataSettings(), {"data": TICKETS.assign(label=TICKETS.label.mask(TICKETS.index < 9, "#N/A"))})
    assert data.problem.labels == tuple(tiny.TOPICS)
    assert "Set aside 9 rows without a label." in data.notices
    assert label_key("'+ve") == label_key("+ve")


def test_a_stray_zero_byte_does_not_change_the_encoding(read):
    assert read("text,label\nhal\0lo,a\nZugänge,b\n").text[1] == "Zugänge"


def test_no_row_is_lost_to_a_doubtful_header(read):
    assert len(read("My card is lost.\nWhere is it?\nText\nThanks a lot.\n")) == 4
    content = "my card is lost,card_lost\nhello there,other\ngood day,other\n"
    with pytest.raises(InputError, match="--header or --no-header"):
        read(content, expect=["1", "2"])
    assert len(read(content, expect=["1", "2"], header=False)) == 3


def test_half_an_emoji(read):
    assert read('{"text": "cut \\ud83d"}\n{"text": "whole \\ud83d\\ude00"}', "a.jsonl").text.tolist() == [
        "cut �",
        "whole 😀",
    ]


def test_labels_saved_with_their_row_numbers(tmp_path):
    TICKETS[["label"]].to_csv(tmp_path / "labels.csv")
    joined = prepare(DataSettings(labels=str(tmp_path / "labels.csv")), {"data": TICKETS[["text"]]})
    assert joined.fingerprints() == prepare(DataSettings(), {"data": TICKETS}).fingerprints()


def test_splits_under_other_names():
    parts = {name: pd.DataFrame({"name": [name]}) for name in ("train", "eval", "test_matched", "unsupervised")}
    found = {split: part.name[0] for split, part in source_splits(parts).items()}
    assert found == {"train": "train", "validation": "eval", "test": "test_matched"}


def test_the_suffix_of_a_written_file_tells_the_truth(tmp_path):
    write_csv([pd.DataFrame({"a": ["x,y"], "b": ["z"]})], tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "a\tb\nx,y\tz\n"
    with pytest.raises(InputError, match="CSV or TSV"):
        write_csv([], tmp_path / "out.xlsx")
