"""Rows in any of the forms that a caller may give, as the columns that a model reads."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import Columns

Cell = str | bytes | float | None
Row = Cell | Sequence[Cell] | Mapping[str, Cell]


class Table(Protocol):
    """Named columns of one length, such as a DataFrame."""

    @property
    def columns(self) -> Iterable[str]: ...

    def __getitem__(self, name: str, /) -> Iterable[Cell]: ...


Rows = str | bytes | Iterable[Row] | Mapping[str, Cell | Iterable[Cell]] | Table


def as_columns(rows: Rows, columns: Columns) -> dict[str, list[Any]]:
    """Lists of one length under the model's own names, with a cell for each text that was given."""
    given = _plain(rows)
    if hasattr(given, "columns"):  # its rows are beyond doubt, so any cell is read as it was in training
        return {name: list(_plain(given[key])) for name, key in columns.find(given.columns).items()}
    if isinstance(given, Mapping):
        table = _from_mapping(given, columns)
    elif isinstance(given, str | bytes):
        table = _from_records([given], columns)
    elif _is_several(given):
        table = _from_records(_in_order(given), columns)
    else:
        raise InputError(
            f"A model takes texts or a table, not a {type(rows).__name__}. For a file, use `tunery predict`."
        )
    return table | {name: [_one_text(cell, name) for cell in table[name]] for name in columns.inputs}


def _from_mapping(given: Mapping[str, Any], columns: Columns) -> dict[str, list[Any]]:
    """One record, or columns. Among columns, a lone value stands in every row."""
    values = {name: _plain(given[key]) for name, key in columns.find(given).items()}
    if not any(_is_several(values[name]) for name in columns.inputs):
        return {name: [value] for name, value in values.items()}
    lists = {name: _in_order(value) for name, value in values.items() if _is_several(value)}
    count, *others = {len(cells) for cells in lists.values()}
    if others:
        lengths = ", ".join(f"{name!r} has {len(cells):,}" for name, cells in lists.items())
        raise InputError(f"The columns differ in length: {lengths}. Give each one a value for every row.")
    return {name: lists.get(name, [value] * count) for name, value in values.items()}


def _from_records(rows: list[Any], columns: Columns) -> dict[str, list[Any]]:
    inputs, find = columns.inputs, cache(columns.find)

    def record(row: Any) -> dict[str, Any]:
        if hasattr(row, "keys") and all(name in row for name in inputs):  # a DataFrame's row, too
            row = dict(row)
        if isinstance(row := _plain(row), Mapping):
            return {name: row[key] for name, key in find(tuple(row)).items()}
        cells = _in_order(row) if _is_several(row) else [row]
        if len(cells) != len(inputs):
            raise InputError(f"This model reads {', '.join(inputs)}. Give {len(inputs)} value(s) per row, or a table.")
        return dict(zip(inputs, cells, strict=True))

    records = []
    for number, row in enumerate(rows, 1):
        try:
            records.append(record(row))
        except InputError as error:
            raise InputError(f"Row {number:,}: {error}") from None
    return {name: [each.get(name) for each in records] for name in set(inputs).union(*records)}


def _one_text(cell: Any, name: str) -> Any:
    cell = _plain(cell)
    if not _is_several(cell):
        return cell
    if isinstance(cell, list | tuple) and len(cell) == 1:  # as in an array of shape (rows, 1)
        return _one_text(cell[0], name)
    raise InputError(f"A cell of {name!r} holds a {type(cell).__name__}, not a text. Give each text a row of its own.")


def _plain(value: Any) -> Any:
    """An array, a Series or Arrow data as Python's own lists and values."""
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, memoryview) else value


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _in_order(values: Any) -> list[Any]:
    """Going through these would give texts in no known order, or numbers and names in place of texts."""
    if isinstance(values, set | frozenset | bytearray | memoryview | Mapping) or hasattr(values, "columns"):
        raise InputError(f"A {type(values).__name__} cannot stand for a list of texts. Give a list.")
    return list(values)
