"""Rows with a set of labels, however it is written: as a list, joined by a mark, or as a 0 or 1 for each class."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

import pandas as pd

from tunery.data.labels import are_measurements, label_key
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import cell_text, find_column

_ON, _OFF = {"1", "1.", "true", "yes", "x"}, {"0", "0.", "false", "no", "", "na"}
_SEPARATORS = "|#,;"
_WEAK_SEPARATORS = "+/ "  # common within names, so they join labels only where each part is a class
_BRACKETS = re.compile(r"\[(.*)\]|\{(.*)\}|c?\((.*)\)", re.S)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBERS = re.compile(r"[-\d.\s]+")
_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)", re.I)


def listed(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python, NumPy, R, Spark or Label Studio write it. None for any other cell."""
    cell = cell.strip()
    if cell == "character(0)":
        return []
    if not (brackets := _BRACKETS.fullmatch(cell)):
        return None
    with suppress(ValueError, RecursionError):
        value = json.loads(cell, parse_int=str, parse_float=str)
        items = value.get(find_column("choices", value)) if isinstance(value, dict) else value
        return list(map(cell_text, items)) if isinstance(items, list) else None
    inner = next(part for part in brackets.groups() if part is not None)
    if not re.sub(_QUOTED, "", inner).strip(", \n"):
        return [re.sub(r"\\(.)", r"\1", item[1:-1]) for item in re.findall(_QUOTED, inner)]
    if cell.startswith("(") or re.search(r"[][(){}]", inner):  # a remark, or a name such as [a] or [b]
        return None
    items = inner.split() if _NUMBERS.fullmatch(inner) else [item.strip() for item in inner.split(",")]
    return items if len(items) > 1 else None


def label_sets(cells: Collection[str], classes: Collection[str] = ()) -> dict[str, list[str]]:
    """The labels of each cell that is written as a set. `classes` are known to be one label each."""
    known = set(map(label_key, classes))
    unknown = [cell for cell in cells if label_key(cell) not in known]
    sets = {cell: items for cell in unknown if (items := listed(cell)) is not None}
    # Beside a plain 2, the list [0, 1] holds the classes 0 and 1.
    if all(cell in sets for cell in cells if label_key(cell)) and _are_indicators(sets.values()):
        sets = {cell: [str(n) for n, it in enumerate(items) if label_key(it) in _ON] for cell, items in sets.items()}
    sets |= {cell: items for cell in unknown if len(items := _FASTTEXT.findall(cell)) > 1}
    keys = {cell: key for cell in unknown if cell not in sets and (key := label_key(cell))}
    if not are_measurements(list(keys.values())):  # which may have decimal commas
        sets |= _joined(keys, known | set(keys.values()))
    return {cell: list(dict.fromkeys(filter(label_key, items))) for cell, items in sets.items()}


def _are_indicators(lists: Collection[list[str]]) -> bool:
    lengths = {len(items) for items in lists} - {0}
    return len(lengths) == 1 and lengths != {1} and all(label_key(it) in _ON | _OFF for row in lists for it in row)


def _joined(keys: Mapping[str, str], labels: set[str]) -> dict[str, list[str]]:
    """A mark joins labels if a part also occurs alone or in another place. In `Austin, TX` none does."""
    for mark in _SEPARATORS + _WEAK_SEPARATORS:
        parts = {label: _parts(label, mark) for label in labels}
        alone = {label for label, items in parts.items() if len(items) == 1}
        joined = {cell: parts[key] for cell, key in keys.items() if len(parts[key]) > 1}
        if mark in _WEAK_SEPARATORS:
            is_separator = any(alone.issuperset(items) for items in joined.values())
        else:
            places = defaultdict(set)
            for items in joined.values():
                for place, item in enumerate(items):
                    places[item].add(place)
            is_separator = any(item in alone or len(found) > 1 for item, found in places.items())
        if is_separator:
            return {cell: _parts(" ".join(cell.split()), mark) for cell in joined}
    return {}


def _parts(label: str, mark: str) -> list[str]:
    parts = [part for part in map(str.strip, label.split(mark)) if part]
    is_phrase = mark == "," and re.search(r", (and|or) ", label)
    return [label] if is_phrase or len(parts) < 2 else parts


def from_columns(table: pd.DataFrame, classes: Mapping[str, str]) -> pd.Series:
    """Cells of labels, from columns that each hold a 1 or a 0 for a class. `classes` names each column's."""
    labels: list[list[str]] = [[] for _ in range(len(table))]
    for column, name in classes.items():
        if not is_indicator(table[column]):
            odd = next(cell for cell in table[column] if label_key(cell) not in _ON | _OFF)
            raise InputError(
                f"A column for each class must hold 0 or 1, but {column!r} holds {odd!r}. "
                "Name one column to predict with a single --label."
            )
        ticks = [cell for cell in table[column].unique() if label_key(cell) in _ON]
        for row in table[column].isin(ticks).to_numpy().nonzero()[0]:
            labels[row].append(name)
    return pd.Series(list(map(cell_text, labels)), index=table.index, dtype="str")


def is_indicator(cells: pd.Series) -> bool:
    return all(label_key(cell) in _ON | _OFF for cell in cells.unique())
