"""Whatever a model is given, it answers once for each text, or refuses."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import small_models
from tunery_trainables.errors import InputError

A, B = "refund", "007"
FRAME = pd.DataFrame({"other": [1, 2], "reply": [B, A], "text": [A, B]})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cache(lambda shape: small_models.save(tmp_path_factory.mktemp(shape), shape))


def expected(model, *rows):
    table = {name: [row[place] for row in rows] for place, name in enumerate(model.columns.inputs)}
    return model.predict_examples(model.columns.examples(table))


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        (A, [A]),
        (A.encode(), [A]),
        (np.array(A), [A]),
        ([A.encode(), None, 7, np.nan, pd.NA], [A, "", "7", "", ""]),
        ((text for text in (A, B)), [A, B]),
        ({A: 1, B: 2}.keys(), [A, B]),
        (np.array([[A], [B]]), [A, B]),
        (pd.Series([A, B], index=["text", "word"]), [A, B]),
        (pa.array([A, None]), [A, ""]),
        (pa.table({"text": [A, None]}), [A, ""]),
        ({"text": A, "tags": ["x", "y"]}, [A]),
        ({"text": None}, [""]),
        ({"text": []}, []),
        ({"text": [A, B], "channel": "x"}, [A, B]),
        ({"text": [A, B], "key": 5, "tags": [1, 2, 3]}, [A, B]),
        ({"text": iter([A, B])}, [A, B]),
        ({"text": np.array([[A], [B]])}, [A, B]),
        ([{"text": A}, {"Text": B, "other": 1}, {"text": None}, A], [A, B, "", A]),
        (pd.DataFrame({"text": [[A, B]]}), [f'["{A}", "{B}"]']),  # as such a cell is read in training
    ],
)
def test_one_input(model, rows, texts):
    np.testing.assert_array_equal(model("text").predict_proba(rows), expected(model("text"), *zip(texts)))


@pytest.mark.parametrize(
    ("rows", "pairs"),
    [
        ([(A, B), [B, A]], [(A, B), (B, A)]),
        (zip([A, B], [B, None], strict=True), [(A, B), (B, "")]),
        (np.array([[A, B], [B, A]]), [(A, B), (B, A)]),
        (FRAME, [(A, B), (B, A)]),
        ((row for _, row in FRAME.iterrows()), [(A, B), (B, A)]),
        ({"reply": B, "text": A}, [(A, B)]),
        ({"text": A, "reply": [A, B]}, [(A, A), (A, B)]),
    ],
)
def test_two_inputs(model, rows, pairs):
    np.testing.assert_array_equal(model("pair").predict_proba(rows), expected(model("pair"), *pairs))


def test_a_dataset_is_a_table(model):
    from datasets import Dataset, DatasetDict

    rows = Dataset.from_pandas(FRAME)
    for given in (rows, rows.to_iterable_dataset(), rows[:]):
        np.testing.assert_array_equal(model("pair").predict_proba(given), expected(model("pair"), (A, B), (B, A)))
    with pytest.raises(InputError, match="Choose from: test"):
        model("pair").predict(DatasetDict(test=rows))


@pytest.mark.parametrize(
    ("shape", "rows", "message"),
    [
        ("text", {"txt": A}, "Unknown column 'text'. Did you mean 'txt'"),
        ("text", [{"text": A}, {"txt": B}], "Row 2: Unknown column 'text'. Did you mean 'txt'"),
        ("text", [{}], "Row 1: Unknown column 'text'"),
        ("text", [{"text": [A, B]}], "Give each text a row"),
        ("text", {"text": [[A, B]]}, "Give each text a row"),
        ("text", [{"text": {"body": A}}], "holds a dict"),
        ("text", {"text": {0: A, 1: B}}, "A dict cannot"),
        ("text", {A, B}, "A set cannot"),
        ("text", {"text": {A, B}}, "A set cannot"),
        ("text", bytearray(b"ab"), "A bytearray cannot"),
        ("text", [FRAME], "Give each text a row"),
        ("text", [[A, B]], r"Give 1 value\(s\) per row"),
        ("text", pd.DataFrame([[A, B], [B, A]], columns=["text", "text"]), "Rename one"),
        ("text", {"text": [A, B], "key": [1]}, "'text' has 2, 'key' has 1"),
        ("text", None, "not a NoneType"),
        ("text", Path("rows.csv"), "tunery predict"),
        ("pair", {"text": [A, B], "reply": [A]}, "'text' has 2, 'reply' has 1"),
        ("pair", [{"text": A, "reply": B}, {"text": B}], "Row 2: Unknown column 'reply'"),
        ("pair", [{A, B}], "A set cannot"),
        ("pair", [([A, B], [A, B])], "Give each text a row"),
        ("pair", (A, B), r"Give 2 value\(s\) per row"),
        ("options", {"first": [A], "second": [A, B]}, "differ in length"),
    ],
)
def test_what_is_in_doubt_is_refused(model, shape, rows, message):
    with pytest.raises(InputError, match=message):
        model(shape).predict(rows)
