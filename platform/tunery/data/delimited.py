"""CSV, TSV and plain lines. The csv module parses; this module picks the dialect that fits the file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from tunery.data import escapes
from tunery.data.files import BLOCK, format_suffix, open_file, read_lines
from tunery.data.header import SAMPLE_ROWS, Row, column_number, frames, named_header
from tunery.data.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, take
from tunery.data.settings import DELIMITED_SUFFIXES, NO_DELIMITER, ReadOptions
from tunery_trainables.errors import InputError

_DELIMITERS = "\t;,|@"  # on a tie the earlier wins: decimal commas fit between semicolons, not the reverse
_UNSPLIT = "\uffff"  # a noncharacter, so that the csv module leaves each line whole
_IRREGULAR_ROWS = 3  # titles, and a header without a cell for the rows' names


def read_delimited(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_file(path, encoding=options.encoding) as file:
        lines = [line for (line,) in take(([line] for line in read_lines(file)), SAMPLE_ROWS)]
        if lines and "\0" in lines[0].rstrip("\0\n"):
            raise InputError("It is not a text file. Give it the extension of its format, or pass --encoding.")
        is_table = format_suffix(path) in DELIMITED_SUFFIXES
        delimiter = options.delimiter or _choose_delimiter(lines, expect, is_table)
        if delimiter == NO_DELIMITER:
            delimiter = _UNSPLIT
        plain_lines = delimiter == _UNSPLIT and not is_table
        dialect = {"delimiter": delimiter, "skipinitialspace": _is_spaced(lines, delimiter), "strict": True}
        quotes, header = options.quotes, options.header
        is_escaped = not plain_lines and quotes is not False and _backslashes_escape(path, options.encoding, dialect)
        if is_escaped:
            quotes = True
        elif quotes is None:
            quotes = not plain_lines and _quotes_enclose(path, options.encoding, dialect)
        if plain_lines and header is None:
            header = named_header(_parse(lines[:1], delimiter), expect) is not None
        file.seek(0)
        standard = escapes.without_backslashes(read_lines(file), delimiter) if is_escaped else read_lines(file)
        if quotes and not options.literal_labels and escapes.has_quoted_names(lines, delimiter):
            standard = escapes.without_missing(standard, delimiter)
        yield from frames(_rows(standard, quotes, dialect), expect, header, size)


def _rows(lines: Iterable[str], quotes: bool, dialect: dict[str, Any]) -> Iterator[Row]:
    reader = csv.reader(lines, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE, **dialect)
    line = 0
    try:
        for row in reader:
            yield row
            line = reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell of over {MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
        else:
            cause = 'a quote that does not end with its cell. Write inner quotes as "", or pass --no-quotes.'
        raise InputError(f"Line {line + 1} has {cause}") from None


def _parse(lines: Sequence[str], delimiter: str, quotes: bool = True) -> list[Row]:
    """A lenient reading of a sample, which may end inside a cell."""
    dialect = {"delimiter": delimiter, "skipinitialspace": True, "strict": False}
    return [row[:MAX_COLUMNS] for row in _rows(lines, quotes, dialect) if row]


def _choose_delimiter(lines: Sequence[str], expect: Sequence[str], is_table: bool) -> str:
    """The delimiter that lays bare the header, or else the one that gives the rows one width."""
    if escapes.has_quoted_names(lines, " "):  # what R's write.table does by default
        return " "
    headers = {}
    for delimiter in _DELIMITERS:
        for sample in (_parse(lines, delimiter, quotes=False), _parse(lines, delimiter)):
            if (position := named_header(sample, expect)) is not None:
                headers[delimiter] = len(sample[position])
    if headers:
        widest = max(headers, key=headers.__getitem__)
        if headers[widest] == 1:
            return NO_DELIMITER
        if is_table or _agreement(lines, widest) > 0.5:
            return widest

    best = max(_DELIMITERS[:-1] if is_table else _DELIMITERS, key=lambda it: _agreement(lines, it))
    agreement = _agreement(lines, best)
    if is_table:
        return best if agreement > 0.5 else NO_DELIMITER
    # Sentences hold commas too, so a .txt file is a table only on strong evidence.
    numbered = any(map(column_number, expect))
    is_prose = all(f"{best} " in line or f" {best}" in line for line in lines if best in line)
    labelled = numbered or (len(expect) != 1 and _has_label_column(_parse(lines, best)))
    likely = best == "\t" or (labelled and not is_prose)
    return best if agreement > 0.9 and likely else NO_DELIMITER


def _agreement(lines: Sequence[str], delimiter: str) -> float:
    """The share of rows that have the commonest number of cells, among rows of several cells."""
    shares = [0.0]
    for quotes in (True,) if delimiter in ",;" else (True, False):
        rows = _parse(lines, delimiter, quotes)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths:
            shares.append(max(widths.values()) / len(rows))
    return max(shares)


def _has_label_column(rows: Sequence[Row]) -> bool:
    return any(len({row[end] for row in rows}) <= len(rows) / 2 for end in (0, -1))


def _is_spaced(lines: Sequence[str], delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter, which would hide an opening quote."""
    first = next((line for line in lines if delimiter in line), "")
    return delimiter in ",;" and 0 < first.count(delimiter) == first.count(delimiter + " ")


def _backslashes_escape(path: Path, encoding: str | None, dialect: dict[str, Any]) -> bool:
    """Whether the file is a regular table only if a quote after a backslash is part of its cell."""

    def is_regular(lines: Iterable[str]) -> bool:
        try:
            widths = Counter(map(len, filter(None, _rows(lines, True, dialect))))
        except InputError:
            return False
        return widths.total() - max(widths.values(), default=0) <= _IRREGULAR_ROWS

    with open_file(path, encoding=encoding) as file:
        if not any('\\"' in line for line in read_lines(file)):
            return False
        file.seek(0)
        if is_regular(read_lines(file)):
            return False
        file.seek(0)
        return is_regular(escapes.without_backslashes(read_lines(file), dialect["delimiter"]))


def _quotes_enclose(path: Path, encoding: str | None, dialect: dict[str, Any]) -> bool:
    """Judged on the whole file, since one stray quote anywhere swallows the rows after it."""

    def widths(quotes: bool) -> Iterator[int]:
        with open_file(path, encoding=encoding) as file:
            yield from map(len, filter(None, _rows(read_lines(file), quotes, dialect)))

    with open_file(path, encoding=encoding) as file:
        if not any('"' in block for block in iter(lambda: file.read(BLOCK), "")):
            return False
    is_csv = dialect["delimiter"] in ",;"  # where quoting is the rule
    if is_csv and any(left != right for left, right in pairwise(widths(False))):
        return True
    try:
        quoted = Counter(widths(True))
    except InputError:
        return False
    plain = Counter(widths(False))
    width = quoted.most_common(1)[0][0]
    swallowed = plain[width] - quoted[width]
    if width == 1 or swallowed <= 0 or plain.total() - quoted.total() > swallowed:
        return True
    if is_csv and swallowed > 1:
        raise InputError(
            f"Quotes enclose {swallowed:,} lines that look like rows of their own. "
            "Pass --quotes if they are part of a text, or --no-quotes if they are rows."
        )
    return is_csv
