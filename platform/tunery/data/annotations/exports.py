"""An export as a plain table: first each JSON record as a row, and then the table with a column of labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from tunery.data.annotations import argilla, label_studio, prodigy, spacy
from tunery.data.annotations.nested import ANSWER, members
from tunery.data.annotations.votes import majority
from tunery_trainables.inputs.columns import find_column, name_key

_METADATA = ("meta", "metadata")
_COMMENT = re.compile(r"(comment|note|remark|feedback|explanation)s?", re.I)


def plain_record(record: dict[str, Any], expect: Sequence[str]) -> dict[str, Any]:
    """A nested export's fields and the majority for each question. Any other record stays as it is."""
    parts = members(record)
    annotated = label_studio.take_apart(parts) or argilla.take_apart(parts)
    if annotated is None:
        return record
    answers = _majorities((ANSWER + vote.question, vote.answer) for vote in annotated.votes)
    # A field called `label` came in with the texts. It is not what the annotators chose.
    fields = {f"input_{key}" if name_key(key) == "label" else key: it for key, it in annotated.fields.items()}
    paths = {name.lower().partition(".")[0] for name in expect if "." in name}
    if paths.isdisjoint(parts.keys() - _METADATA):
        return {key: parts[key] for key in ("id", *_METADATA) if key in parts} | fields | answers
    by_path = _majorities((vote.path, vote.answer) for vote in annotated.votes)
    return record | {key: it for key, it in fields.items() if find_column(key, set(expect))} | by_path | answers


def _majorities(votes: Iterable[tuple[str, str]]) -> dict[str, str]:
    answers = defaultdict(list)
    for name, answer in votes:
        answers[name].append(answer)
    return {name: majority(given) for name, given in answers.items()}


def with_label(table: pd.DataFrame, label: str, classes: Sequence[str] = ()) -> pd.DataFrame:
    """The table with what the annotators decided in the column `label`, if it is an export."""
    table = label_studio.with_label(argilla.with_answers(table), label)
    if not find_column(label, table):
        table = _with_questions(table, label)
    if label == "label" and not find_column(label, table):
        table = spacy.with_label(table, label)
    return prodigy.with_label(table, label, classes)


def _with_questions(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """A column for each question, under its name. The only one that asks for a class is the label."""
    questions = {name: name.removeprefix(ANSWER) for name in table if name.startswith(ANSWER)}
    if not questions:
        return table
    wanted = find_column(label, questions.values())
    comments = [name for name, question in questions.items() if question != wanted and _is_comment(question, table)]
    asked = {name: question for name, question in questions.items() if name not in comments}
    if label == "label" and len(asked) == 1:
        asked = dict.fromkeys(asked, label)
    return table.drop(columns=comments).rename(columns={name: it for name, it in asked.items() if it not in table})


def _is_comment(question: str, table: pd.DataFrame) -> bool:
    answers = table[ANSWER + question].loc[lambda it: it != ""]
    is_prose = answers.nunique() > len(answers) / 2 and answers.str.count(" ").mean() >= 2
    return bool(is_prose or _COMMENT.fullmatch(question))
