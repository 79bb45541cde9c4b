"""Numbers and times as people write them."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tunery_trainables.errors import InputError

_NO_NUMBER = r"(?:|n/?a|nan|none|null|-|\?|#n/a|#[a-z/0]+[!?])"  # the last are a spreadsheet's error cells
_PLAIN = r"[-+]?(?:\d+{mark}?\d*|{mark}\d+)(?:[eE][-+]?\d+)?"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{mark}\d*)?"


def parse_numbers(cells: pd.Series, decimal: str | None) -> np.ndarray:
    """The column's numbers, with NaN where it has none."""
    texts = cells.str.normalize("NFKC").str.replace("[\\s'’$€£%]", "", regex=True).str.replace("−", "-")
    present = ~texts.str.fullmatch(_NO_NUMBER, case=False)
    fits = {mark: _written_with(mark, texts) | ~present for mark in decimal or ".,"}
    marks = [mark for mark in fits if fits[mark].all()]
    commas = texts.str.contains(",", regex=False)
    if len(marks) == 2 and commas.any():
        raise InputError(
            f"{cells[commas].iloc[0]!r} in column {cells.name!r} may have a decimal comma or a thousands "
            "separator. Say which mark is the decimal one: --decimal , or --decimal ."
        )
    if not marks:
        odd = cells[~max(fits.values(), key=pd.Series.sum)]
        raise InputError(
            f"{odd.iloc[0]!r} in row {odd.index[0] + 1} of column {cells.name!r} is not a number like the "
            "others. Mend it, or leave out --regression to predict classes."
        )
    plain = texts.str.replace("," if marks[0] == "." else ".", "").str.replace(",", ".")
    numbers = plain.where(present).astype(float).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _written_with(mark: str, texts: pd.Series) -> pd.Series:
    marks = {"mark": re.escape(mark), "group": re.escape("," if mark == "." else ".")}
    return texts.str.fullmatch(f"(?:{_PLAIN}|{_GROUPED})".format(**marks))


def parse_times(cells: pd.Series, form: str | None) -> np.ndarray:
    """Values that sort as the column's dates or numbers do."""
    texts = cells.str.strip()
    forms = [form] if form else _likely_forms(texts)
    try:
        readings = [pd.to_datetime(texts, format=it, errors="coerce", utc=True) for it in forms]
    except ValueError as error:
        raise InputError(f"--time-format {form!r} is not valid ({error}). Write it as %d/%m/%Y.") from None
    if not form and not any(reading.notna().all() for reading in readings):
        forms, readings = ["%m/%d/%Y", "%d/%m/%Y"], _loose_readings(texts)
    complete = [reading.rank(method="dense").to_numpy() for reading in readings if reading.notna().all()]
    if not complete:
        odd = cells[max(readings, key=pd.Series.count).isna()]
        raise InputError(
            f"{odd.iloc[0]!r} in row {odd.index[0] + 1} of column {cells.name!r} is not a time like the "
            "others. Mend it, or give the form with --time-format, such as %d/%m/%Y."
        )
    if not np.array_equal(complete[0], complete[-1]):
        raise InputError(
            f"Dates such as {texts.iloc[0]!r} in column {cells.name!r} may have the day or the month first. "
            f"Say which: --time-format {forms[0]!r} or {forms[-1]!r}."
        )
    return complete[0]


def _loose_readings(texts: pd.Series) -> list[pd.Series]:
    """As numbers, or else each date by itself: slow, and so only where no one form fits them all."""
    if pd.to_numeric(texts.head(100), errors="coerce").notna().all():
        return [pd.to_numeric(texts, errors="coerce")]
    dated = texts.where(texts.str.contains(r"\d\W+\w+\W+\d|[A-Za-z]{3}.*\d{4}"))  # pandas would take `now`
    return [pd.to_datetime(dated, format="mixed", dayfirst=it, errors="coerce", utc=True) for it in (False, True)]


def _likely_forms(texts: pd.Series) -> list[str]:
    text = texts.iloc[0]
    if re.fullmatch(r"[-+]?\d+\.?\d*", text):  # some dates read as numbers too, in the wrong order
        if texts.str.fullmatch(r"\d\d?\.(19|20)\d\d").all():
            return ["%m.%Y"]
        return ["%d%m%Y", "%m%d%Y"] if texts.str.fullmatch(r"\d{4}(19|20)\d\d").all() else []
    if re.match(r"\d{4}-\d\d", text):
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a day can only be first
        guess = guess_datetime_format(text)
    if guess is None:  # as for years of two digits
        short = re.fullmatch(r"\d\d?([./-])\d\d?\1\d\d( \d\d?:\d\d)?(:\d\d)?", text)
        if not short:
            return ["ISO8601"]
        guess = short[1].join(["%m", "%d", "%y"]) + " %H:%M" * bool(short[2]) + ":%S" * bool(short[3])
    swapped = re.sub(r"^(%[dm])(.)(%[dm])", r"\3\2\1", guess)
    return list(dict.fromkeys([guess, swapped]))
