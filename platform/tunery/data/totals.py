"""The rows in which a spreadsheet sums up the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tunery.data.no_label import TOTAL
from tunery.data.numbers import parse_numbers
from tunery_trainables.errors import InputError

_WORDS = r"\s*((grand |sub-? ?)?total[es]?|sum|summe|gesamt(summe|ergebnis)?|totaal|average|avg|mean)\s*:?\s*"
_FEWEST_ROWS = 5  # among fewer, a number may be the sum of the others by chance


def without_totals(table: pd.DataFrame, label: str, inputs: Sequence[str], decimal: str | None) -> pd.Series:
    """The labels, with those of such rows struck out. The word alone proves nothing: "Total" may be a review."""
    cells = table[label]
    named = np.zeros(len(table), bool)
    for name in {table.columns[0], *inputs} - {label}:
        named |= table[name].str.fullmatch(_WORDS, case=False).to_numpy()
    last = np.arange(len(table)) == len(table) - 1
    suspect = (named | last) & cells.str.fullmatch(r"\W*\d[\d\W]*").to_numpy()
    if not suspect.any() or (~suspect).sum() < _FEWEST_ROWS:
        return cells
    if not named.any() and (cells == cells.iloc[-1]).sum() > 1:
        return cells
    try:
        numbers = parse_numbers(cells, decimal)
    except InputError:  # under names of classes, a number is a count of the rows
        return cells.mask(suspect & named & ~cells.isin(cells[~suspect]), TOTAL)
    others = numbers[~suspect & ~np.isnan(numbers)]
    if not len(others):
        return cells
    outside = (numbers < others.min()) | (numbers > others.max())
    is_sum = np.isclose(numbers, others.sum(), rtol=1e-3)
    is_mean = np.isclose(numbers, others.mean(), atol=0.005)
    return cells.mask(suspect & np.where(named, outside | is_sum | is_mean, outside & is_sum), TOTAL)
