"""From rows of cells to a table: where the header is, and which rows hold data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import pandas as pd

from tunery.data.limits import check_columns, take
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import name_key

Row = list[str]
SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_USUAL_NAMES = {"text", "label", "id"}
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_NAME = re.compile(r"(?!(n/?a|nan|none|null)$)[^\W\d].*", re.I)


def column_number(name: str) -> int | None:
    """3 for `3` and for `column3`."""
    match = re.fullmatch(r"(?:column)?([1-9]\d*)", name_key(name))
    return int(match[1]) if match else None


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def named_header(sample: Sequence[Row], expect: Sequence[str]) -> int | None:
    """The position of the row that holds the most expected names, if any does."""
    names = _USUAL_NAMES | {name_key(name) for name in expect if not name.isdigit()}
    top = sample[:_TITLE_ROWS]
    hits = [len(names.intersection(map(name_key, row))) for row in top]
    if not any(hits):
        return None
    best = max(range(len(top)), key=lambda position: (hits[position], filled(top[position])))
    if hits[best] > 1 or max(map(len, sample)) == 1:
        return best
    # A lone hit may be a mere cell, such as the class `text`.
    under_titles = all(
        filled(row) < filled(top[best]) or _heads_names(sample[position:], best - position)
        for position, row in enumerate(top[:best])
    )
    others = (row for row in sample[best + 1 :] if row != top[best] and len(row) > 1)
    recurs = any(
        names.intersection(name_key(a) for a, b in zip(top[best], row, strict=False) if a == b) for row in others
    )
    return best if under_titles and not recurs else None


def _heads_names(rows: Sequence[Row], distance: int) -> bool:
    """Whether the first row is the upper one of a header of two."""
    return distance == 1 and _reads_as_names([rows[0], *rows[2:]]) and _reads_as_names(rows[1:])


def _stands_over_numbers(rows: Sequence[Row]) -> bool:
    """Whether the first row has a name in a column that holds nothing but numbers below it."""
    return len(rows) > 5 and any(
        _NAME.fullmatch(name.strip()) and all(_NUMBER.fullmatch(cell.strip()) for cell in cells)
        for name, *cells in zip(*filter(filled, rows), strict=False)
    )


def find_header(sample: Sequence[Row], expect: Sequence[str], header: bool | None) -> int | None:
    """The position of the header row. The rows above it are titles."""
    if header is False:
        return None
    if (named := named_header(sample, expect)) is not None:
        # Among texts alone, one that reads `text` is just a row, unless a blank line sets it off from a title.
        among_texts = named and filled(sample[named - 1]) and max(map(len, sample)) == 1
        return None if among_texts and not header else named
    enough = min(2, max(map(filled, sample)))
    first = next(position for position, row in enumerate(sample) if filled(row) >= enough)
    trained_without = any(name.startswith("column") and column_number(name) for name in expect)
    if header or trained_without or not _reads_as_names(sample[first:]):
        return first if header else None
    if expect and all(map(str.isdigit, expect)) and any(" " in cell.strip() for cell in sample[first]):
        raise InputError(f"Row {first + 1} may be a header or a row of data. Say which: --header or --no-header.")
    has_two_rows = _stands_over_numbers(sample[first + 1 :]) and _heads_names(sample[first:], 1)
    return first + 1 if has_two_rows else first


def _reads_as_names(rows: Sequence[Row]) -> bool:
    """Names are short, are no numbers or sentences, and do not come again in their column."""
    for position, cell in enumerate(cell.strip() for cell in rows[0]):
        below = {row[position].strip() for row in rows[1:] if position < len(row)}
        is_sentence = len(cell.split()) > 4 or (" " in cell and cell.endswith((".", "!", "?")))
        if cell and (_NUMBER.fullmatch(cell) or is_sentence or cell in below):
            return False
    return True


def unique_names(cells: Iterable[object]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = str(cell).strip() or f"column{position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def lone_name(expect: Sequence[str]) -> str:
    """The name of the only column of a file that names none."""
    return expect[0] if len(expect) == 1 else "text"


def frames(rows: Iterator[Row], expect: Sequence[str], header: bool | None, size: int) -> Iterator[pd.DataFrame]:
    """The rows under their column names, `size` at a time."""
    sample = list(take(rows, SAMPLE_ROWS))
    check_columns(max(map(len, sample), default=0))
    if not any(map(filled, sample)):
        raise InputError("It is empty. Give a file with one row per text.")
    position = find_header(sample, expect, header)
    if position is None:
        # A few rows that are wider than the rest have a delimiter in their text, and are refused below.
        lengths = sorted(len(row) for row in sample if filled(row))
        width = min(max(map(_used_width, sample)), lengths[int(0.8 * len(lengths))])
        names = unique_names([""] * width) if width > 1 else [lone_name(expect)]
        heading, start = None, 0
    else:
        heading, start, unnamed = sample[position], position + 1, []
        if _has_row_names(heading, [row for row in sample[start:] if filled(row) and row != heading]):
            unnamed = [""]
        # Spreadsheets pad every row to the widest; a column without a name is kept only if it has cells.
        used = max(map(_used_width, sample[position:]))
        names = unique_names([*unnamed, *heading][:used])
    body = chain(sample[start:], rows)
    data = _single_cells(body) if len(names) == 1 else body
    yield from chunked(_fitted(data, len(names), heading, start + 1), names, size)


def chunked(rows: Iterator[Row], names: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    """At least one frame, even without rows."""
    yield pd.DataFrame(list(take(rows, size)), columns=names, dtype="str")
    while chunk := list(take(rows, size)):
        yield pd.DataFrame(chunk, columns=names, dtype="str")


def _has_row_names(heading: Row, rows: Sequence[Row]) -> bool:
    """R's write.table starts each row with its number or name, and has no cell for those in the header."""
    if len(rows) < 2 or any(len(row) != len(heading) + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    is_prose = any(" " in row[0] for row in rows) or all(row[1].startswith(" ") for row in rows)
    return not is_prose and len({row[0] for row in rows}) == len(rows)


def _used_width(row: Row) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _single_cells(rows: Iterable[Row]) -> Iterator[Row]:
    """In a file of one column a blank line is an empty text, unless the file ends with it."""
    blanks = 0
    for row in rows:
        if row:
            yield from repeat([""], blanks)
            yield row
        blanks = 0 if row else blanks + 1


def _fitted(rows: Iterable[Row], width: int, heading: Row | None, first: int) -> Iterator[Row]:
    for number, row in enumerate(rows, first):
        if width > 1 and (row == heading or not any(map(str.strip, row))):
            continue  # an empty row, or the header again where two exports were joined
        if len(row) > width and _used_width(row) > width:
            raise InputError(
                f"Row {number} has {len(row)} cells, but the table has {width} columns. "
                "Put texts that hold the delimiter in double quotes, or name the right one with --delimiter."
            )
        yield row if len(row) == width else (row + [""] * width)[:width]
