"""From a table as it was read to one with a single column of plain labels."""

from collections.abc import Sequence

import pandas as pd

from tunery.data import roles
from tunery.data.annotations import exports
from tunery.data.label_cells import plain_labels
from tunery.data.label_sets import from_columns
from tunery.data.settings import ReadOptions
from tunery.data.totals import without_totals
from tunery_trainables.inputs.columns import Columns, find_column


def gathered(table: pd.DataFrame, label: str, named: Sequence[str], classes: Sequence[str] = ()) -> pd.DataFrame:
    """The table with its labels in one column, if they are in a tool's annotations or in a column for each class."""
    if len(named) < 2:
        table = exports.with_label(table, label, classes)
        if find_column(label, table) or len(classes) < 2 or not all(find_column(name, table) for name in classes):
            return table
        named = classes
    columns = [roles.resolve(name, table) for name in named]
    return table.assign(**{label: from_columns(table, {name: name for name in columns})})


def cleaned(
    table: pd.DataFrame,
    label: str,
    columns: Columns,
    classes: Sequence[str] | None,
    options: ReadOptions,
    notices: list[str],
) -> pd.DataFrame:
    """The table with one label or none in each row. `classes` are those known so far, and None for numbers."""
    if columns.options:  # whose labels may be whole texts
        return table
    cells = without_totals(table, label, columns.inputs, options.decimal)
    if classes is not None and not options.literal_labels:
        cells = plain_labels(cells, classes, notices)
    return table.assign(**{label: cells})
