"""Prodigy: each row has an `answer` to its `label`, or to the options listed under `accept`."""

from collections.abc import Sequence

import pandas as pd

from tunery.data.annotations.votes import merge_repeats
from tunery.data.labels import label_key
from tunery.data.no_label import IGNORED, REJECTED, TIE
from tunery_trainables.inputs.columns import cell_text, find_column

_OWN_KEYS = ("_input_hash", "_task_hash", "_view_id")
_WITHOUT_LABEL = {"reject": REJECTED, "ignore": IGNORED, TIE.lower(): TIE, IGNORED.lower(): IGNORED}


def with_label(table: pd.DataFrame, label: str, classes: Sequence[str]) -> pd.DataFrame:
    answer = find_column("answer", table)
    if not answer or not _answers(table[answer]).isin(["accept", "reject", "ignore", ""]).all():
        return table
    column, chosen = find_column(label, table), find_column("accept", table)
    if column == answer and not any(find_column(name, table) for name in _OWN_KEYS):
        return table  # classes that happen to have these names
    table = table.assign(**{answer: table[answer].mask(_answers(table[answer]) == "ignore", IGNORED)})
    text = _text_keys(table)
    if chosen and (column == chosen or label == "label"):
        column = column or label
        table = table.assign(**{column: _accepted(table[chosen], table[answer])})
        return merge_repeats(table, text, column) if text else table
    if not column or column == answer:
        return table
    if text:
        table = merge_repeats(table, [*text, column], answer)
    table = table.assign(**{column: _judged(table[column], table[answer], classes)})
    return _with_all_accepted(table, text, column) if text else table


def _answers(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.lower()


def _text_keys(table: pd.DataFrame) -> list[str]:
    """The columns that are equal wherever one text was asked about again."""
    keys = [find_column(name, table) for name in ("_input_hash", "text")]
    return keys if all(keys) else []


def _accepted(labels: pd.Series, answers: pd.Series) -> pd.Series:
    return _answers(answers).map(_WITHOUT_LABEL).fillna(labels).astype("str")


def _judged(labels: pd.Series, answers: pd.Series, classes: Sequence[str]) -> pd.Series:
    """Where every row asks about the same label, a rejection is the other class."""
    judged = _accepted(labels, answers)
    if len(set(map(label_key, labels.unique()))) != 1:
        return judged
    other = f"not {labels.iloc[0]}"
    is_class = not classes or label_key(other) in map(label_key, classes)
    return judged.replace(REJECTED, other) if is_class else judged


def _with_all_accepted(table: pd.DataFrame, text: list[str], column: str) -> pd.DataFrame:
    """A text for which two labels were accepted has both."""
    accepted = table[table[column].map(label_key).astype(bool) & (table[text[0]] != "")]
    several = accepted[accepted.duplicated(text, keep=False)]
    if not several.empty:
        table = table.copy()
        table.loc[several.index, column] = several.groupby(text)[column].transform(lambda it: cell_text(list(it)))
    return table
