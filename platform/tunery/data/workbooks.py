"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from tunery.data.header import SAMPLE_ROWS, Row, frames, named_header
from tunery.data.settings import ReadOptions
from tunery.data.trial_load import try_loading
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.inputs.columns import cell_text, find_column

_TRIAL = """
import sys
from python_calamine import CalamineError, CalamineWorkbook
try:
    workbook = CalamineWorkbook.from_path(sys.argv[1])
    for name in sys.argv[2:]:
        workbook.get_sheet_by_name(name, load_merged_cells=False)
except (CalamineError, OSError):
    pass  # the real reading reports it
"""


def read_workbook(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    _try_loading(path, [])
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = _candidates(workbook, options.sheet)
            _try_loading(path, names)
            rows = _rows(workbook, _choose_sheet(workbook, names, expect))
    except CalamineError as error:
        raise InputError(f"It cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    return frames(iter(rows), expect, options.header, size)


def _try_loading(path: Path, sheets: list[str]) -> None:
    """calamine fills the rectangle between a sheet's corner cells, and copies a shared text into each of its cells.

    Neither shows in the file's size, and calamine aborts the process if memory runs out.
    """
    try_loading(_TRIAL, path, sheets, "Delete any stray cells far from the table, or save the table as CSV.")


def _rows(workbook: CalamineWorkbook, sheet: str, count: int | None = None) -> list[Row]:
    cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=count)
    return [list(map(cell_text, row)) for row in cells]


def _candidates(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    names = workbook.sheet_names
    if not wanted:
        return names
    if (found := find_column(wanted, names)) is None:
        raise unknown("sheet", wanted, names)
    return [str(found)]


def _choose_sheet(workbook: CalamineWorkbook, names: list[str], expect: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    samples = {name: rows for name in names if (rows := _rows(workbook, name, SAMPLE_ROWS))}
    fitting = [name for name, rows in samples.items() if named_header(rows, expect) is not None]
    candidates = fitting or list(samples) or names[:1]
    if len(candidates) > 1:
        raise InputError(f"Several sheets hold rows ({', '.join(candidates)}). Choose one with --sheet.")
    return candidates[0]
