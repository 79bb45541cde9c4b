"""What a column of labels means, judged on the column as a whole."""

import re
from collections.abc import Sequence

import pandas as pd

from tunery.data.label_sets import label_sets, listed
from tunery.data.labels import label_key
from tunery.data.limits import MAX_CLASSES
from tunery.data.wording import counted, listing
from tunery_trainables.errors import InputError

_MISSING = {"na", "n/a", "nan", "null", "<na>", "\\n"}
_PLACEHOLDERS = _MISSING | {"-1", "?", "-", "none"}
_TRUTH = {"true": True, "false": False, "yes": True, "no": False, "t": True, "f": False, "1": True, "0": False}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def plain_labels(cells: pd.Series, classes: Sequence[str], notices: list[str]) -> pd.Series:
    """One label or none in each cell. Held-out rows are read in the light of the training rows' `classes`."""
    cells = _without_missing(_single_labels(cells, classes), classes)
    return _one_spelling_of_truth(cells, classes, notices)


def is_withheld(cells: pd.Series, classes: Sequence[str]) -> bool:
    """Whether a test split has only placeholders, such as -1, where its labels would be."""
    return _keys(cells) <= _PLACEHOLDERS.difference(map(label_key, classes))


def _keys(cells: pd.Series) -> set[str]:
    return set(map(label_key, cells.unique())) - {""}


def _rewritten(cells: pd.Series, changes: dict[str, str]) -> pd.Series:
    return cells.map(changes).fillna(cells).astype("str") if changes else cells


def _single_labels(cells: pd.Series, classes: Sequence[str]) -> pd.Series:
    sets = label_sets(cells.unique()[: 2 * MAX_CLASSES].tolist(), classes)  # more are refused in any case
    several = cells[cells.isin([cell for cell, labels in sets.items() if len(labels) > 1])]
    if several.empty:
        return _rewritten(cells, {cell: "".join(labels) for cell, labels in sets.items()})
    first = several.iloc[0]
    remedy = "Keep one label in each row, or give one label a column of 0 and 1 and name only that with --label."
    if not classes and not (listed(first) and '"' in first):  # a list of texts is nobody's name for a class
        remedy += f" If {first!r} is the name of one class, pass --literal-labels."
    raise InputError(
        f"There are several labels in {counted(len(several))}, such as {listing(sets[first])} in row "
        f"{several.index[0] + 1}, but a model predicts one class for a text. {remedy}"
    )


def _without_missing(cells: pd.Series, classes: Sequence[str]) -> pd.Series:
    """Among numbers or truth values `NA` is no label. Among names it may be one: North America, or sodium."""
    others = set(map(label_key, classes)) or _keys(cells) - _MISSING
    if len(others) < 2 or not all(_NUMBER.fullmatch(key) or key in ("true", "false") for key in others):
        return cells
    return _rewritten(cells, {cell: "" for cell in cells.unique() if label_key(cell) in _MISSING})


def _one_spelling_of_truth(cells: pd.Series, classes: Sequence[str], notices: list[str]) -> pd.Series:
    """TRUE and 1 are one class, if there is nothing but truth values."""
    keys = set(map(label_key, classes)) or _keys(cells)
    if not keys <= _TRUTH.keys() or len(classes) > 2:
        return cells
    spellings = list(classes) or cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    names: dict[bool, str] = {}
    for key in filter(keys.__contains__, _TRUTH):  # a word before a digit
        names.setdefault(_TRUTH[key], next(it for it in spellings if label_key(it) == key))
    changes = {
        cell: name
        for cell in cells.unique()
        if (key := label_key(cell)) in _TRUTH and (name := names.get(_TRUTH[key])) and key != label_key(name)
    }
    if changes:
        notices.append(f"Read the labels {', '.join(f'{old!r} as {new!r}' for old, new in sorted(changes.items()))}.")
    return _rewritten(cells, changes)
