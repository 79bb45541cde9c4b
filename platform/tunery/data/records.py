"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from tunery.data import rasa
from tunery.data.annotations.exports import plain_record
from tunery.data.files import check_size, format_suffix, open_file, read_lines
from tunery.data.header import column_number, lone_name, unique_names
from tunery.data.limits import MAX_LINE_CHARACTERS, check_columns, take
from tunery.data.settings import ReadOptions
from tunery.data.split_names import COLUMN, split_of
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import cell_text, name_key

_MOST_SPLITS = 12  # more keys such as train_0 and test_1 are the ids of rows
# Numbers stay as they are written, and a raw tab or line break in a string is let through.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def read_json(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    if _is_json_lines(path, options.encoding):
        return _frames(lambda: _lines(path, options.encoding), expect, size)
    check_size(path)
    with open_file(path, encoding=options.encoding) as file:
        records = _records(_parse(file.read()), expect)
    return _frames(lambda: records, expect, size)


def _parse(text: str, first_line: int = 1) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"Line {line} is not valid JSON ({error.msg}). Mend or remove it.") from None


def _is_json_lines(path: Path, encoding: str | None) -> bool:
    is_document = format_suffix(path) == ".json"
    with open_file(path, encoding=encoding) as file:
        if is_document and len(file.readline(MAX_LINE_CHARACTERS)) == MAX_LINE_CHARACTERS:
            return False  # a document may be one line
        file.seek(0)
        lines = list(islice(filter(str.strip, read_lines(file)), 2))
    try:
        first = _decode(lines[0]) if lines else None
    except json.JSONDecodeError:
        return False
    return len(lines) != 1 or (not is_document and isinstance(first, dict))


def _lines(path: Path, encoding: str | None) -> Iterator[Any]:
    with open_file(path, encoding=encoding) as file:
        for number, line in enumerate(read_lines(file), 1):
            if line.strip():
                yield _parse(line.rstrip(), number)


def _records(document: Any, expect: Sequence[str]) -> list[Any]:
    """The rows of a list, of a list under one key, of lists by split or by class, or of one of pandas' layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if examples := rasa.json_records(document, expect):
        return examples
    if plain_record(document, expect) is not document:  # a single task, as Label Studio puts them in cloud storage
        return [document]
    if _is_by_class(document, expect):
        return [{lone_name(expect): text, "label": label} for label, texts in document.items() for text in texts]
    if not _names_columns(document, expect) and (splits := _splits(document)):
        rows = ((name, row) for name, part in splits.items() for row in _named_pairs(_records(part, expect), expect))
        return [_named(row, expect) | {COLUMN: name} for name, row in rows]
    if {"columns", "data"} <= document.keys():
        names = [next(iter(it.values()), "") if isinstance(it, dict) else str(it) for it in document["columns"]]
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in document["data"]]
    nested = [key for key, it in document.items() if isinstance(it, list) and it and isinstance(it[0], dict)]
    if len(nested) > 1:
        raise InputError(f"It holds several lists of rows ({', '.join(nested)}). Save each as its own file.")
    if nested:
        return document[nested[0]]
    values = list(document.values())
    if values and all(isinstance(it, dict) for it in values):
        by_column = all(key.isdigit() for key in values[0])
        return _by_row(document) if by_column else values
    if all(isinstance(it, list) for it in values) and len(set(map(len, values))) == 1:
        return pd.DataFrame(document).to_dict("records")
    return [document]


def _names_columns(document: dict[str, Any], expect: Sequence[str]) -> bool:
    return not set(map(name_key, expect)).isdisjoint(map(name_key, document))


def _is_by_class(document: dict[str, Any], expect: Sequence[str]) -> bool:
    """Lists of texts under the names of classes. As columns they would be equally long, and not all be texts."""
    lists = list(document.values())
    if len(lists) < 2 or not all(isinstance(it, list) and all(isinstance(text, str) for text in it) for it in lists):
        return False
    if any(map(column_number, expect)) or _names_columns(document, expect) or all(map(split_of, document)):
        return False
    return len(set(map(len, lists))) > 1 or all(map(_are_texts, lists))


def _are_texts(cells: list[str]) -> bool:
    return len(set(cells)) > len(cells) / 2 and any(" " in cell or not cell.isascii() for cell in cells)


def _splits(document: dict[str, Any]) -> dict[str, Any]:
    """The parts of a document that has its rows by split."""
    named = {key: part for key, part in document.items() if split_of(key) and isinstance(part, list | dict) and part}
    if len(set(map(split_of, named))) < 2 or len(named) > _MOST_SPLITS:
        return {}
    # Rows under any other name are kept too, so that the name is asked about.
    return named | {
        key: it for key, it in document.items() if isinstance(it, list) and it and not isinstance(it[0], str)
    }


def _named(row: Any, expect: Sequence[str]) -> dict[str, Any]:
    if isinstance(row, list):
        check_columns(len(row))
        return dict(zip(unique_names([""] * len(row)), row, strict=True))
    return row if isinstance(row, dict) else {lone_name(expect): row}


def _named_pairs(rows: list[Any], expect: Sequence[str]) -> list[Any]:
    """Pairs of a text and its label, in either order, as objects."""
    if not rows or any(map(column_number, expect)) or not all(isinstance(it, list) and len(it) == 2 for it in rows):
        return rows
    first, second = (sum(len(cell_text(row[place])) for row in rows) for place in (0, 1))
    names = [lone_name(expect), "label"]
    return [dict(zip(names, row if first >= second else row[::-1], strict=True)) for row in rows]


def _by_row(columns: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        for number, cell in column.items():
            rows.setdefault(number, {})[name] = cell
    return list(rows.values())


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """A record's cells, with those of nested objects under dotted names such as `data.text`."""
    cells = {}
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1:  # labelling tools wrap each annotation in a list
            (value,) = value
        if isinstance(value, dict):
            cells.update(flatten(value, f"{prefix}{key}."))
        else:
            cells[prefix + key] = str(value).lower() if isinstance(value, bool) else cell_text(value)
    return cells


def _frames(records: Callable[[], Iterable[Any]], expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    def rows() -> Iterator[dict[str, str]]:
        return (flatten(plain_record(_named(record, expect), expect)) for record in records())

    # A key may first appear in the last row, and every chunk must have the same columns.
    keys: dict[str, str] = {}
    for row in rows():
        keys |= dict.fromkeys(row, "")
        check_columns(len(keys))
    if not keys:
        raise InputError("It is empty. Give a file with one object per text.")
    cells = ([row.get(key, "") for key in keys] for row in rows())
    while chunk := list(take(cells, size)):
        yield pd.DataFrame(chunk, columns=unique_names(keys), dtype="str")
