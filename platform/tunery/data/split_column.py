"""A column that puts each row in a split."""

import pandas as pd

from tunery.data import roles
from tunery.data.settings import NO_SPLIT, DataSettings
from tunery.data.split_names import COLUMN, UNLABELLED, split_of
from tunery.data.wording import counted, listing
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import find_column


def find(table: pd.DataFrame, settings: DataSettings) -> str | None:
    """The column that the settings name, or else one called `split` that holds some of the rows out."""
    if settings.split:
        return None if settings.split == NO_SPLIT else roles.resolve(settings.split, table)
    column = find_column(COLUMN, table)
    if not column or settings.time or find_column(COLUMN, {*settings.label_columns, settings.group or ""}):
        return None
    found = {split_of(value) for value in table[column].unique()}
    return column if len(found) > 1 and found & {"validation", "test"} else None


def by_split(table: pd.DataFrame, column: str, notices: list[str]) -> dict[str, pd.DataFrame]:
    """The rows of each split that the column names. A row with an empty cell is for training."""
    names = {value: split_of(value) if value.strip() else "train" for value in table[column].unique()}
    if odd := [value for value, split in names.items() if split is None]:
        raise InputError(
            f"Column {column!r} holds {listing(odd)}, which is no split. "
            "Write train, validation or test there, or pass --split none to split the rows anew."
        )
    parts = {str(split): rows for split, rows in table.groupby(table[column].map(names), sort=False)}
    if "train" not in parts:
        raise InputError(f"Column {column!r} marks no row as train. Mark some, or pass --split none to split anew.")
    notices.append(f"The rows are split as column {column!r} says. To split them anew, pass --split none.")
    if UNLABELLED in parts:
        notices.append(f"Set aside {counted(len(parts.pop(UNLABELLED)))} that column {column!r} marks as unlabelled.")
    return parts


def rows_of(split: str, table: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    """Of a source that is given for one split: that split's rows if it has training rows too, or else all."""
    column = None if settings.split == NO_SPLIT else find_column(settings.split or COLUMN, table)
    if column is None:
        return table
    splits = table[column].map({value: split_of(value) for value in table[column].unique()})
    return table[splits == split] if {"train", split} <= set(splits) else table
