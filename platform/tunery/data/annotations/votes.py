"""One label from several annotators."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from tunery.data.labels import label_key
from tunery.data.no_label import TIE


def majority(answers: Iterable[str]) -> str:
    """The commonest answer. One that is no label has no vote, but is kept if there is no other."""
    answers = list(answers)
    ranked = Counter(filter(None, map(label_key, answers))).most_common(2)
    if not ranked:
        return max(answers, default="")
    if len(ranked) > 1 and ranked[0][1] == ranked[1][1]:
        return TIE
    return next(answer for answer in answers if label_key(answer) == ranked[0][0])


def merge_repeats(table: pd.DataFrame, keys: list[str], column: str) -> pd.DataFrame:
    """For an export with a row per annotation: the first of the rows with the same keys, with their majority."""
    repeated = table[table.duplicated(keys, keep=False) & (table[keys[0]] != "")]
    if repeated.empty:
        return table
    merged = table.copy()
    merged.loc[repeated.index, column] = repeated.groupby(keys)[column].transform(majority)
    return merged.drop(repeated.index[repeated.duplicated(keys)])
