"""Labels that are kept in a second file."""

import pandas as pd

from tunery.data.labels import label_key
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_table
from tunery.data.wording import listing
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import find_column, require_column


def join_labels(
    table: pd.DataFrame, source: str, label: str, id_column: str | None, options: ReadOptions
) -> pd.DataFrame:
    """The table with the file's labels in the column `label`: by line if it has one column, else by id."""
    own_id = require_column(id_column, table) if id_column else find_column("id", table)
    # The two files need not share a dialect: a table's labels are often a bare list.
    options = ReadOptions(encoding=options.encoding, literal_labels=options.literal_labels)
    labels = read_table(source, options, [label, own_id] if own_id else [label])
    numbered = labels.iloc[:, 0].tolist() == list(map(str, range(len(table))))
    if numbered and not own_id and list(labels.columns[:-1]) == ["column1"] and labels.columns[-1] != "column2":
        values = labels.iloc[:, -1].tolist()  # pandas writes its row numbers under an empty name
    elif len(labels.columns) == 1:
        values = _by_line(read_table(source, options.model_copy(update={"header": False}), [label]), table, source)
    else:
        values = _by_id(labels, table, source, label, own_id)
    return table.assign(**{find_column(label, table) or label: pd.array(values, dtype="str")})


def _by_line(labels: pd.DataFrame, table: pd.DataFrame, source: str) -> list[str]:
    values = labels.iloc[:, 0].tolist()
    is_name = values[0] not in values[1:] and any(map(str.isalpha, values[0]))
    if is_name and (len(values) == len(table) + 1 or label_key(values[0]) == "label"):
        values = values[1:]
    if len(values) != len(table):
        raise InputError(
            f"{source} has {len(values):,} labels for {len(table):,} rows. "
            "Give one label per row, or an id and a label on each line."
        )
    return values


def _by_id(labels: pd.DataFrame, table: pd.DataFrame, source: str, label: str, own_id: str | None) -> list[str]:
    shared = (name for name in table if name != label and find_column(name, labels))
    own_id = own_id or next(shared, table.columns[0])
    their_id = find_column(own_id, labels) or labels.columns[0]
    others = [name for name in labels if name != their_id]
    their_label = others[0] if len(others) == 1 else require_column(label, others)

    by_id: dict[str, str] = {}
    for key, value in zip(map(_id_key, labels[their_id].tolist()), labels[their_label].tolist(), strict=True):
        if by_id.setdefault(key, value) != value and label_key(by_id[key]) != label_key(value):
            raise InputError(f"{source} gives the id {key!r} the labels {by_id[key]!r} and {value!r}. Keep one.")
    ids = list(map(_id_key, table[own_id].tolist()))
    if not any(key in by_id for key in ids):
        raise InputError(
            f"No id in {source} ({listing(list(by_id), 2)}) is in the column {own_id!r}. "
            "Name the column that holds them with --id."
        )
    return [by_id.get(key, "") if key else "" for key in ids]


def _id_key(value: str) -> str:
    return value.strip().removesuffix(".0")
