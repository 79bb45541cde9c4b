"""fastText's training files: a text on each line, in which a word that starts with `__label__` is a label."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from tunery.data.files import open_file, read_lines
from tunery.data.header import SAMPLE_ROWS, chunked, column_number, lone_name, unique_names
from tunery.data.limits import take
from tunery.data.settings import ReadOptions
from tunery_trainables.inputs.columns import cell_text

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:,\s)?", re.I)  # fastText's own scripts put a comma after it


def is_fasttext(path: Path, options: ReadOptions, expect: Sequence[str]) -> bool:
    """A file with a header, or whose columns the user names by number, is a table, whatever its labels look like."""
    if options.delimiter or options.header:
        return False
    with open_file(path, encoding=options.encoding) as file:
        lines = filter(str.strip, read_lines(file))
        first = next(lines, "")
        if not _LABEL.search(first) or ("\t" in first and any(map(column_number, expect))):
            return False
        sample = [first, *(line for (line,) in take(([line] for line in lines), SAMPLE_ROWS))]
    labels = list(map(_LABEL.findall, sample))
    in_cells = any("," in label.rstrip(",") for found in labels for label in found)
    # A file of labels has nothing beside them, or an id and a tab.
    rests = [_LABEL.sub("", line).strip() for line in sample]
    has_texts = any(" " in rest or not rest.isascii() for rest in rests) or (any(rests) and "\t" not in first)
    return has_texts and not in_cells and sum(map(bool, labels)) >= len(labels) / 2


def read_fasttext(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    with open_file(path, encoding=options.encoding) as file:
        rows = (
            [cell_text([label.rstrip(",") for label in _LABEL.findall(line)]), _LABEL.sub("", line).strip()]
            for line in read_lines(file)
            if line.strip()
        )
        yield from chunked(rows, unique_names(["label", lone_name(expect)]), size)
