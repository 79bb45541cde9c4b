"""The CSV of Spark and of R, line by line as standard CSV.

The csv module has an `escapechar`, but it would also take the backslashes out of C:\\temp.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

_QUOTED_NAMES = r'"[^"]*"(?:{0}"[^"]*")+\s*'


def has_quoted_names(lines: Sequence[str], delimiter: str) -> bool:
    """Whether the file starts as R writes it, with every name and every text in quotes."""
    is_header = len(lines) > 1 and re.fullmatch(_QUOTED_NAMES.format(re.escape(delimiter)), lines[0])
    return bool(is_header) and any('"' in line for line in lines[1:])


def without_backslashes(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """In a quoted cell, \\" stands for a quote and \\\\ for a backslash."""
    body = r'(?:[^"\\]|\\.|"")*+'
    cell = re.compile(rf'(?:^|(?<={re.escape(delimiter)}))"({body})("?)', re.S)
    is_open = False

    def standard(found: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not found[2]
        return '"' + re.sub(r'\\(["\\])', lambda it: '""' if it[1] == '"' else "\\", found[1]) + found[2]

    for line in lines:
        # A cell that runs on from the last line is opened again, for the moment.
        yield cell.sub(standard, '"' + line)[1:] if is_open else cell.sub(standard, line)


def without_missing(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Where texts are quoted, a bare NA is R's missing value."""
    bare = re.compile(rf"(^|{re.escape(delimiter)})NA(?={re.escape(delimiter)}|$)")
    is_open = False
    for line in lines:
        if "NA" in line:
            pieces = line.split('"')
            pieces[is_open::2] = [bare.sub(r"\1", piece) for piece in pieces[is_open::2]]
            line = '"'.join(pieces)
        is_open ^= line.count('"') % 2 == 1
        yield line
