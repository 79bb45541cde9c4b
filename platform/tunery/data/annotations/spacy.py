"""spaCy's `cats`: a 1 or a 0 for each class."""

import re

import pandas as pd

from tunery.data.label_sets import from_columns


def with_label(table: pd.DataFrame, label: str) -> pd.DataFrame:
    names = {name: found[1] for name in table if (found := re.fullmatch(r"(?:column2\.)?cats\.(.+)", name, re.I))}
    if not names:
        return table
    labels = from_columns(table, names)
    if len(names) == 1:  # the one class of a yes-or-no task
        ((column, name),) = names.items()
        labels = labels.mask((labels == "") & (table[column] != ""), f"not {name}")
    return table.assign(**{label: labels})
