"""From a column of labels to a problem and its targets."""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
import pandas as pd

from tunery.data.limits import MAX_CLASSES
from tunery.data.no_label import REASONS
from tunery.data.numbers import parse_numbers
from tunery.data.wording import listing
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.choice import MultipleChoice
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression

_ERROR_CELL = re.compile(r"#(n/a|div/0!|name\?|(null|num|ref|value)!)")  # a spreadsheet's, which is no label
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")


def label_key(label: str) -> str:
    """What two spellings of one class share. `Spam ` is `spam` and 1.0 is 1, but 007 is not 7."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    if _ERROR_CELL.fullmatch(key) or label in REASONS:
        return ""
    key = re.sub(r"^'(?=[=+@-])", "", key)  # as tunery's own CSV files guard a would-be formula
    return re.sub(r"^([-+]?\d+)[.,]0{1,2}$", r"\1", key)


def find_label(value: object, problem: Problem) -> str | None:
    """The class that a setting means, in the data's own spelling."""
    return _by_key(problem.labels).get(label_key(str(value)))


@lru_cache(maxsize=8)  # class weights look up every class
def _by_key(labels: tuple[str, ...]) -> dict[str, str]:
    return {label_key(label): label for label in labels}


def class_problem(labels: pd.Series) -> tuple[Problem, list[str]]:
    """The classes in their commonest spelling, and notices of the spellings that were merged."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in labels.value_counts().items():
        if key := label_key(spelling):
            spellings[key][spelling] = count
    _check_classes(list(spellings), labels)
    names, merged = [], []
    for key in sorted(spellings, key=_natural_order):
        found = spellings[key]
        names.append(min(found, key=lambda it: (-found[it], len(it), it)).strip())
        if len(found) > 1:
            merged.append(f"The labels {listing(sorted(found))} are one class, {names[-1]!r}.")
    if len(merged) > 5:
        merged[5:] = [f"{len(merged) - 5} more classes have several spellings."]
    sizes = {name: spellings[label_key(name)].total() for name in names}
    return Classification(tuple(names)), merged + _likely_typos(sizes)


def _likely_typos(sizes: dict[str, int]) -> list[str]:
    rare = [name for name, size in sizes.items() if size <= 2][:20]
    common = [name for name, size in sizes.items() if size > 5]
    return [
        f"The rare label {name!r} is a class of its own. If it means {meant[0]!r}, mend it in the data."
        for name in rare
        if (meant := get_close_matches(name, common, n=1, cutoff=0.85)) and not name[-1].isdigit()
    ]


def _natural_order(key: str) -> tuple[float, str]:
    return float(key) if re.fullmatch(r"[-+]?\d+(\.\d+)?", key) else np.inf, key


def are_measurements(keys: list[str]) -> bool:
    return len(keys) > 10 and sum(bool(_FRACTION.fullmatch(key)) for key in keys) > len(keys) / 2


def _check_classes(keys: list[str], labels: pd.Series) -> None:
    name, fix = labels.name, "Name another column with --label, or pass --regression for numbers."
    if are_measurements(keys):
        raise InputError(f"Column {name!r} holds numbers such as {listing(keys, 3)}. Pass --regression.")
    if len(keys) > MAX_CLASSES:
        raise InputError(f"Column {name!r} has {len(keys):,} classes; the limit is {MAX_CLASSES:,}. {fix}")
    if len(keys) > max(20, 0.9 * len(labels)):
        raise InputError(f"Nearly every row of column {name!r} has its own value: these are no classes. {fix}")


def choice_problem(table: pd.DataFrame, label: str, columns: Columns) -> Problem:
    """The options, named as the labels name them: by letter, by number, or else by column."""
    keys = {label_key(value) for value in table[label].unique()} - {""}
    count = len(columns.options)
    letters = string.ascii_lowercase if table[label].str.islower().any() else string.ascii_uppercase
    namings = [
        columns.options,
        tuple(letters[:count]),
        tuple(map(str, range(count))),
        tuple(map(str, range(1, count + 1))),
    ]
    fitting = [names for names in namings if keys <= set(map(label_key, names))]
    if keys and fitting == namings[2:]:
        raise InputError(
            f"The labels {listing(sorted(keys))} may count the options from 0 or from 1. "
            "Write them as letters or as the options' column names."
        )
    return MultipleChoice(fitting[0] if fitting else columns.options)


def targets(table: pd.DataFrame, label: str, columns: Columns, problem: Problem, decimal: str | None) -> np.ndarray:
    """A float per row: a number, or the index of a class or an option, or UNSEEN. NaN stands for no label."""
    if isinstance(problem, Regression):
        return parse_numbers(table[label], decimal)
    index = {label_key(name): float(position) for position, name in enumerate(problem.labels)} | {"": np.nan}
    codes, spellings = pd.factorize(table[label])
    found = np.array([index.get(label_key(spelling), UNSEEN) for spelling in spellings], dtype=float)[codes]
    if columns.options:
        for row in np.flatnonzero(found == UNSEEN):
            found[row] = _option_by_text(table.iloc[row], label, columns)
    return found


def number_unseen(frames: dict[str, pd.DataFrame], label: str, target: str) -> dict[str, pd.DataFrame]:
    """Give each label that is no class a negative target of its own, the same in every frame."""
    numbers: dict[str, int] = {}
    numbered = dict(frames)
    for name, frame in frames.items():
        found = frame[target].to_numpy(copy=True)
        if (unseen := found <= UNSEEN).any():
            found[unseen] = [numbers.setdefault(label_key(it), UNSEEN - len(numbers)) for it in frame[label][unseen]]
            numbered[name] = frame.assign(**{target: found})
    return numbered


def _option_by_text(row: pd.Series, label: str, columns: Columns) -> int:
    options = [label_key(row[name]) for name in columns.options]
    if label_key(row[label]) not in options:
        raise InputError(
            f"The label {row[label]!r} in row {row.name + 1} names none of the {len(options)} options. "
            "Write every label as a letter, a number, a column name or the option's text."
        )
    return options.index(label_key(row[label]))
