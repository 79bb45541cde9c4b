"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from tunery.data.header import SAMPLE_ROWS, Row, frames, named_header
from tunery.data.settings import ReadOptions
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.inputs.columns import cell_text, find_column


def read_workbook(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = _choose_sheet(workbook, options.sheet, expect)
            rows = _rows(workbook, sheet)
    except CalamineError as error:
        raise InputError(f"It cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    return frames(iter(rows), expect, options.header, size)


def _rows(workbook: CalamineWorkbook, sheet: str, count: int | None = None) -> list[Row]:
    cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=count)
    return [list(map(cell_text, row)) for row in cells]


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None, expect: Sequence[str]) -> str:
    names = workbook.sheet_names
    if wanted:
        if (found := find_column(wanted, names)) is None:
            raise unknown("sheet", wanted, names)
        return str(found)
    if len(names) == 1:
        return names[0]
    samples = {name: rows for name in names if (rows := _rows(workbook, name, SAMPLE_ROWS))}
    fitting = [name for name, rows in samples.items() if named_header(rows, expect) is not None]
    candidates = fitting or list(samples) or names[:1]
    if len(candidates) > 1:
        raise InputError(f"Several sheets hold rows ({', '.join(candidates)}). Choose one with --sheet.")
    return candidates[0]
