"""What each column is for: the settings' names in the table's own spelling, and the text column inferred."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tunery.data.header import column_number
from tunery.data.label_sets import is_indicator
from tunery.data.language import UNSPACED
from tunery.data.settings import DataSettings
from tunery.data.wording import listing
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.inputs.columns import Columns, find_column, require_column

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|url)$)|[a-z]I[dD]$")
_SAMPLE = 2000
_MOST_NAMED = 10


def resolve(name: str, table: pd.DataFrame) -> str:
    """The column with this name or, failing that, with this number."""
    number = column_number(name)
    if name.isdigit() and find_column(name, table) is None and number and number <= len(table.columns):
        return str(table.columns[number - 1])
    return str(require_column(name, table))


def named_columns(settings: DataSettings) -> list[str]:
    """Every column that the settings name."""
    single = [settings.pair, settings.before, settings.after, settings.id, settings.group, settings.time]
    several = [*settings.text, *settings.options, *settings.spans, *settings.slices, *settings.extras]
    return [name for name in (*several, *single, *settings.label_columns) if name]


def label_column(table: pd.DataFrame, settings: DataSettings) -> str:
    if len(table.columns) == 1:
        raise InputError(
            f"The data has one column, {table.columns[0]!r}, and so no labels. "
            "Name a file of labels with --labels, or the character between text and label with --delimiter."
        )
    if settings.label:
        return resolve(settings.label_name, table)
    if found := find_column("label", table) or find_column("labels", table):
        return str(found)
    if all(map(column_number, table)):  # no header: the label is the one column that is no text
        sample = _sample(table)
        plain = [name for name in table if _words(sample[name]) < 2]
        if len(plain) == 1:
            return str(plain[0])
    remedy = "Name it with --label."
    if len(ticked := [name for name in table if table[name].nunique() > 1 and is_indicator(table[name])]) > 1:
        flags = " ".join(f"--label {shlex.quote(name)}" for name in ticked[:_MOST_NAMED])
        remedy += f" If each class has a column, name them all: {flags}{' ...' * (len(ticked) > _MOST_NAMED)}"
    raise InputError(f"{unknown('label column', 'label', table)} {remedy}")


def input_columns(table: pd.DataFrame, settings: DataSettings, label: str) -> Columns:
    def one(name: str | None) -> str | None:
        return resolve(name, table) if name else None

    def several(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(resolve(name, table) for name in names)

    text = several(settings.text)
    if not text:
        taken = {label, *several([name for name in named_columns(settings) if name not in settings.label_columns])}
        free = [name for name in table if name not in taken]
        if found := find_column("text", free):
            text = (found,)
        elif settings.spans or not settings.options or _candidates(table, free, label):
            text = (_infer_text(table, free, label),)
    columns = Columns(
        text=text,
        pair=one(settings.pair),
        options=several(settings.options),
        spans=several(settings.spans),
        before=one(settings.before),
        after=one(settings.after),
        slices=several(settings.slices),
        extras=several(settings.extras),
        id=one(settings.id),
    )
    if label in columns.inputs:
        raise InputError(f"Column {label!r} is both the label and an input. Name another with --label or --text.")
    if not any(table[name].str.strip().any() for name in columns.inputs):
        raise InputError(
            f"Column {columns.inputs[0]!r} is empty in every row. "
            "Export the rows again with their texts, or name the column that holds them with --text."
        )
    return columns


def _infer_text(table: pd.DataFrame, free: list[str], label: str) -> str:
    words, sample = _candidates(table, free, label), _sample(table)
    words = {name: words[name] for name in sorted(words, key=words.__getitem__, reverse=True)}
    telling = [name for name in words if _spells_out(sample[name], sample[label])]
    ranked = [name for name in words if name not in telling]
    if telling and not (ranked and words[ranked[0]] >= 3):
        raise InputError(
            f"Column {telling[0]!r} spells out the label in nearly every row, and no other clearly holds text. "
            "Name the text column with --text."
        )
    if not ranked:
        raise InputError(f"No column of {listing(list(table), 20)} looks like text. Name it with --text.")

    def is_rival(name: str) -> bool:
        """Names and places are no rivals to sentences, but a subject line or a search query is."""
        is_phrase = words[name] >= 1.5 and sample[name].str.contains(r"(?:^|\s)[a-zß-ÿа-я]").mean() > 0.5
        return is_phrase or words[name] >= min(3, words[ranked[0]] / 2)

    rivals = list(filter(is_rival, ranked))
    if len(rivals) > 1:
        raise InputError(
            f"Several columns hold text: {listing(rivals, 20)}. "
            "Name one or more with --text, and the second text of a pair with --pair."
        )
    return ranked[0]


def _candidates(table: pd.DataFrame, free: list[str], label: str) -> dict[str, float]:
    """The mean number of words of each column that may be the text."""
    sample = _sample(table)
    labels = sample[label].str.strip().str.casefold()
    words = {}
    for name in free:
        cells = sample[name].str.strip().str.casefold()
        letters = cells.str.count(r"[^\x00-@\[-`{-~]").sum()
        is_code = _words(cells) < 1.5 and cells.str.contains(r"[\d@/_]").mean() > 0.5
        # A category has few values; one that names each class is the label under another name.
        is_category = cells.nunique() <= min(max(2 * labels.nunique(), 10), len(cells) / 2)
        if is_category and labels.nunique() > len(cells) / 10:  # numbers, for which few values prove nothing
            is_category = cells.nunique() <= 10
        is_alias = _words(cells) < 3 and _determines(cells, labels)
        if _ID_NAME.search(name) or is_code or is_category or is_alias or letters <= cells.str.len().sum() / 2:
            continue
        words[name] = _words(cells)
    return words


def _spells_out(cells: pd.Series, labels: pd.Series) -> bool:
    pairs = zip(labels.str.strip().str.casefold(), cells.str.casefold(), strict=True)
    return bool(np.mean([len(label) > 2 and label in cell for label, cell in pairs]) > 0.9)


def _determines(cells: pd.Series, labels: pd.Series) -> bool:
    repeats = cells.nunique() <= max(len(cells) / 2, labels.nunique())
    return bool(repeats and (labels.groupby(cells).nunique() == 1).mean() > 0.95)


def _sample(table: pd.DataFrame) -> pd.DataFrame:
    return table.sample(_SAMPLE, random_state=0) if len(table) > _SAMPLE else table


def _words(cells: pd.Series) -> float:
    """Words per cell, with two characters to a word in scripts that are written without spaces."""
    unspaced = cells.str.count(UNSPACED)
    return float((cells.str.count(r"\S+") + unspaced / 2).mean())
