"""What a column of labels means: sets of labels, missing ones, totals, and a column of splits."""

import re

import pandas as pd
import pytest

from tunery.data.prepare import labelled_examples
from tunery.data.settings import DataSettings, ReadOptions
from tunery_trainables.errors import InputError


@pytest.mark.parametrize(
    "cells",
    [
        *(["a", "b", f"a{mark}b"] for mark in ("|", "#", ",", ", ", ";", "+", " ")),
        ["a|b", "b|c", "a|c"],
        ["toxic", "toxic|threat", "clean"],
        ["1", "2", "1,2"],
        ["['a']", "['a', 'b']"],
        ["['a']", "['a' 'b']"],
        ["('a',)", "('a', 'b')"],
        ["a", 'c("a", "b")'],
        ["[a]", "[a, b]"],
        ["[3]", "[3, 14]"],
        ["2", '["0", "1"]'],
        ["A", '{"CHOICES": ["A", "B"]}'],
        ["a", '{"choices": ["a", "b"]}'],
        ["[0, 1, 0]", "[1, 0, 1]"],
        ["[0. 1.]", "[1. 1.]"],
        ["__label__a", "__label__a __label__b"],
    ],
    ids=str,
)
def test_no_combination_becomes_a_class_unless_the_user_says_so(load, labelled, cells):
    table = labelled(cells * 10)
    with pytest.raises(InputError, match=r"several labels in \d+ rows") as error:
        load(table)
    flags = {flag.replace("-", "_") for flag in re.findall(r"--([\w-]+)", str(error.value))}
    assert flags <= DataSettings.model_fields.keys() and "\n" not in str(error.value)
    assert set(load(table, literal_labels=True).problem.labels) == set(cells)


@pytest.mark.parametrize(
    "names",
    [
        ["Austin, TX", "Dallas, TX", "Reno, NV"],
        ["billing|refund", "billing|fee", "login|reset"],
        ["Credit reporting", "Credit reporting, credit repair, or other reports"],
        ["C", "C#", "C++"],
        ["positive", "very positive", "n/a"],
        ["[urgent]", "(other)", "(0, 10]", "[a] or [b]"],
        ["EU", "NA", "APAC"],
        ["-1", "0", "1"],
        ["true", "false", "0", "2"],
    ],
    ids=str,
)
def test_names_that_only_look_odd_are_classes(load, labelled, names):
    assert set(load(labelled(names * 10)).problem.labels) == set(names)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["['a']", '["b, c"]', "[]", '["it\'s"]'], ["a", "b, c", "", "it's"]),
        (["[0, 1, 0]", "[1, 0, 0]", "[0, 0, 0]"], ["1", "0", ""]),
        (["0", "1", "NA", "NaN"], ["0", "1", "", ""]),
        (["TRUE", "1", "FALSE", "0.0", "NA"], ["TRUE", "TRUE", "FALSE", "FALSE", ""]),
    ],
    ids=str,
)
def test_other_ways_to_write_one_label_or_none(load, labelled, cells, meant):
    assert load(labelled(cells * 10)).fingerprints() == load(labelled(meant * 10)).fingerprints()


def evaluated(data, table):
    return [it.target for it in labelled_examples(table, data.columns, data.problem, data.label, ReadOptions())[0]]


def test_held_out_labels_are_read_by_the_classes_of_training(load, labelled):
    data = load(labelled(["False", "True"] * 10), validation=labelled(["1", "0", "NA"], seed=1))
    assert [it.target for it in data.examples("validation")] == evaluated(data, labelled(["1", "0"])) == [1, 0]
    with pytest.raises(InputError, match="In the test data: There are several labels in 1 row"):
        load(labelled(["a", "b"] * 10), test=labelled(["a", "a|b"], seed=1))
    literal = labelled(["a", "b", "a|b", "['c']"] * 5)
    assert evaluated(load(literal, literal_labels=True), literal[:4]) == [1, 3, 2, 0]


def test_a_column_for_each_class(load, rows):
    table = pd.get_dummies(pd.Series(rows), dtype=int).reset_index(names="text")
    with pytest.raises(InputError, match=r"--label billing --label delivery --label login$"):
        load(table)
    names = ["billing", "Delivery", 4]
    data = load(table[:21], validation=table[21:], test=pd.DataFrame({"text": ["new"]}), label=names)
    assert data.answers == rows and evaluated(data, table[:3]) == [0, 1, 2]
    with pytest.raises(InputError, match=r"several labels in 20 rows.*name only that with --label"):
        load(table.assign(login=1), label=names)
    assert load(table.assign(login=1), label=["billing"]).problem.labels == ("0", "1")
    with pytest.raises(InputError, match="'login' holds 'maybe'"):
        load(table.assign(login="maybe"), label=names)


@pytest.mark.parametrize(("labels", "regression"), [(["a", "b"], False), ([0, 1], False), ([0.5, 4.25], True)])
@pytest.mark.parametrize("placeholder", [-1, "-1.0", "?"])
def test_a_test_split_of_placeholders_is_unlabelled(load, labelled, labels, regression, placeholder):
    data = load(labelled(labels * 10), test=labelled([placeholder] * 3, seed=1), regression=regression)
    assert [it.target for it in data.examples("test")] == [None] * 3


def test_minus_one_may_be_a_class(load, labelled):
    data = load(labelled([-1, 1] * 10), test=labelled([-1] * 3, seed=1))
    assert [it.target for it in data.examples("test")] == [0] * 3


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(("text", "value"), [("Total", "60"), ("GRAND TOTAL:", "75"), ("", "60.00"), ("Average", "2")])
def test_a_total_is_set_aside(load, labelled, regression, text, value):
    table = labelled(["1", "2", "3"] * 10)
    data = load(pd.concat([table, pd.DataFrame({"text": [text], "label": [value]})]), regression=regression)
    assert data.fingerprints() == load(table, regression=regression).fingerprints()
    assert data.notices == ["Set aside 1 row with a total of the other rows."]


@pytest.mark.parametrize(("text", "value"), [("Total", 3), ("a rare high", 500)])
def test_an_odd_last_row_is_no_total(load, labelled, text, value):
    table = pd.concat([labelled([1, 2, 3] * 10), pd.DataFrame({"text": [text], "label": [value]})])
    assert load(table, regression=True).answers[text] == value


def texts(data):
    return [data.table(split).text.tolist() for split in data.frames]


def test_a_column_of_splits_is_obeyed(load, labelled):
    table = labelled(["a", "b"] * 15)
    marks, wanted = ["Train"] * 19 + [""] + ["dev"] * 6 + ["TEST "] * 4, table.text.tolist()
    wanted = [wanted[:20], wanted[20:26], wanted[26:]]
    assert texts(load(table.assign(Split=marks))) == texts(load(table.assign(part=marks), split="part")) == wanted
    assert texts(load(table.assign(split=marks), test=table.assign(split=marks))) == wanted
    train, validation, test = texts(load(table.assign(split=["train"] * 26 + ["test"] * 4)))
    assert test == wanted[2] and validation and len(train + validation) == 26


@pytest.mark.parametrize("marks", [["train"], ["test"], ["1", "2"]], ids=str)
def test_a_column_called_split_that_holds_nothing_out_changes_nothing(load, labelled, marks):
    table = labelled(["a", "b"] * 15)
    assert load(table.assign(split=(marks * 30)[:30])).fingerprints() == load(table).fingerprints()


@pytest.mark.parametrize(("marks", "message"), [(["train", "tset", "val"], "'tset'"), (["val", "test"], "no row")])
def test_unclear_splits_are_refused_and_can_be_ignored(load, labelled, marks, message):
    table = labelled(["a", "b"] * 15)
    marked = table.assign(split=(marks * 30)[:30])
    with pytest.raises(InputError, match=f"{message}.*--split none"):
        load(marked)
    assert load(marked, split="none").fingerprints() == load(table).fingerprints()


def test_columns_keep_their_numbers(load, rows):
    marks = ["train"] * 24 + ["val"] * 6
    table = pd.get_dummies(pd.Series(list(rows.values()))).assign(split=marks, body=list(rows))
    assert load(table, label=[1, 2, 3], text=5).answers == rows


def test_a_column_of_empty_texts_is_named(load, labelled):
    with pytest.raises(InputError, match="Column 'text' is empty in every row"):
        load(labelled(["a", "b"] * 15).assign(text=" "))


def test_empty_texts_are_no_leak(load, labelled):
    def with_empty(count, seed):
        table = labelled(["a", "b"] * count, seed)
        return table.assign(text=table.text.mask(table.index < 2, ""))

    data = load(with_empty(10, 0), validation=with_empty(3, 1), test=with_empty(3, 2))
    assert data.notices == ["The text is empty in 6 rows.", "Left 2 rows out of training for having no text."]
