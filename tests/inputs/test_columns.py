import json

import pandas as pd
import pytest

from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.inputs.columns import Columns


def test_rows_become_examples():
    columns = Columns(text=("Subject", "Body text"), pair="reply", before="lead", slices=("team",), id="key")
    table = {
        " subject": ["Hi ", None],
        "BODY_TEXT": ["there", 7.0],
        "reply": [float("nan"), pd.NA],
        "lead": ["a", "b"],
        "key": [10, 11],
    }
    assert columns.inputs == ["Subject", "Body text", "reply", "lead"]
    assert columns.examples(table) == [
        Example("10", ("Hi\nthere", ""), context=("a", "")),
        Example("11", ("7", ""), context=("b", "")),
    ]
    assert columns.examples(pd.DataFrame(table | {"team": ["x", "y"]}))[1].slices == (("team", "y"),)
    assert Columns.from_dict(json.loads(json.dumps(columns.to_dict()))) == columns


def test_a_choice_needs_no_shared_text():
    assert Columns(options=("a", "b")).examples({"a": ["x"], "b": ["y"]}) == [Example("1", (), options=("x", "y"))]


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"'message'.*Did you mean 'messages'"):
        Columns(text=("message",)).examples({"messages": ["a"]})


@pytest.mark.parametrize(
    ("text", "words", "marked"),
    [
        ("Wash ______ well.", ["the cup"], "Wash [the cup] well."),
        ("___ beats ___", ["rock", "paper"], "[rock] beats [paper]"),
        ("cup of ___", ["tea", "cup"], "[cup] of [tea]"),
        ("A scatter of cats, one Cat", ["cat"], "A scatter of cats, one [Cat]"),
        ("It stopped, then moving", ["stop", "move"], "It [stopped], then [moving]"),
        ("She won; he tried", ["win", "try"], "She [won]; he [tried]"),
        ("They gave up", ["give up"], "They [gave up]"),
        ("run and run", ["run", "run"], "[run] and [run]"),
        ("我喜欢猫", ["喜欢"], "我[喜欢]猫"),
        ("a category", ["cat", ""], "a category"),
    ],
)
def test_spans_fill_a_blank_or_find_a_word(text, words, marked):
    table = {"text": [text]} | {f"w{i}": [word] for i, word in enumerate(words)}
    (example,) = Columns(text=("text",), spans=tuple(table)[1:]).examples(table)
    shown = example.segments[0]
    for start, end in sorted(set(example.spans) - {(0, 0)}, reverse=True):
        shown = f"{shown[:start]}[{shown[start:end]}]{shown[end:]}"
    assert (shown, len(example.spans)) == (marked, len(words))


def test_accents_stored_apart_and_half_an_emoji():
    examples = Columns(text=("text",)).examples({"text": ["caf\u00e9", "cafe\u0301", "cut \ud83d"]})
    assert [example.segments[0] for example in examples] == ["caf\u00e9", "caf\u00e9", "cut \ufffd"]
