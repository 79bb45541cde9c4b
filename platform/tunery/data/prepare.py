"""From settings to a task's data: read, label, group and split."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from tunery.data import label_column, published, roles, split_column
from tunery.data.hashing import row_hashes
from tunery.data.label_cells import is_withheld
from tunery.data.label_files import join_labels
from tunery.data.labels import choice_problem, class_problem, number_unseen, targets
from tunery.data.language import is_english
from tunery.data.no_label import REASONS
from tunery.data.partition import partition, with_groups
from tunery.data.settings import DataSettings, ReadOptions
from tunery.data.splits import SPLITS
from tunery.data.tables import read_table, source_splits
from tunery.data.task import GROUP, HASH, SPARE, TARGET, TaskData, to_examples
from tunery.data.wording import counted, listing
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.inputs.columns import Columns, cell_text, find_column, require_column
from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.regression import Regression

LEAST_KNOWN = 0.05  # of a held-out split's labels; with fewer, a score says nothing of the model


def prepare(settings: DataSettings, given: Mapping[str, object] = MappingProxyType({})) -> TaskData:
    """`given` holds in-memory tables under `data`, `validation`, `test` or `unlabelled`, to use instead of files."""
    known = published.named(settings.data) if given.get("data") is None else None
    sources = _sources(settings, given)
    if known:
        settings = known.settings_under(settings)
    notices: list[str] = []
    tables, columns, label, settings = _read(sources, settings, notices)
    notices += _encoding_notices(tables)

    classes = None if settings.regression else ()
    tables["train"] = label_column.cleaned(tables["train"], label, columns, classes, settings, notices)
    problem, found = _problem(tables["train"], label, columns, settings)
    notices += found
    for split, table in list(tables.items())[1:]:
        if label in table:
            with _in_the(split):
                tables[split] = label_column.cleaned(table, label, columns, problem.classes or None, settings, notices)
    positives_only = bool(columns.pair) and len(problem.labels) == 1 and "validation" in tables
    if positives_only:  # training will sample its negatives, whose label only the validation rows can give
        both, _ = class_problem(pd.concat([tables["train"][label], tables["validation"][label]]))
        problem = both if len(both.labels) == 2 else problem
    used = {
        *columns.inputs,
        *columns.slices,
        *columns.extras,
        columns.id,
        settings.group,
        settings.time,
        label,
    }
    for split, table in tables.items():
        if split == "test" and (label not in table or is_withheld(table[label], problem.labels)):
            tables[split] = table.assign(**{TARGET: np.nan})
        else:
            table = table[[name for name in table if name in used]]
            tables[split] = _labelled(table, split, label, columns, problem, settings, notices)
    _check_variety(tables["train"], label, problem)

    frames, found = partition(tables, columns, problem, settings)
    notices += found
    if positives_only:
        notices.append("The training pairs have one class, so the other is sampled: see `negatives`.")
    elif problem.classes:
        problem = _keep_trained_classes(frames, problem)
        _check_variety(frames["train"], label, problem)
    if problem.classes:
        frames = number_unseen(frames, label, TARGET)
        for split in SPLITS[1:]:
            _check_labels_are_classes(frames[split], split, label, problem, _remedy(split, tables, settings))
        notices += _class_notices(frames, label, problem)
    sample = frames["train"].sample(min(500, len(frames["train"])), random_state=0)
    english = is_english(text for name in columns.inputs for text in sample[name].tolist())
    values = _label_values(sources["train"], label, problem)
    source = settings.unlabelled if given.get("unlabelled") is None else given["unlabelled"]
    unlabelled = None if source is None else unlabelled_rows(source, columns, settings, frames, notices)
    name = known.name if known else None
    spare, own_validation = frames.pop(SPARE), "validation" in tables
    data = TaskData(columns, problem, label, frames, english, notices, name, values, unlabelled, own_validation, spare)
    return replace(data, group=settings.group, near_duplicates=settings.near_duplicates)


def unlabelled_rows(
    source: object, columns: Columns, options: ReadOptions, frames: dict[str, pd.DataFrame], notices: list[str]
) -> pd.DataFrame:
    """The source's inputs, without the rows of any split. Only an unlabelled test file itself may be named."""
    with _in_the("unlabelled"):
        table = _aligned(read_table(source, options, columns.inputs), columns, [])[columns.inputs]
    hashes, test = row_hashes(columns.examples(table)), frames["test"]
    is_test_file = test[TARGET].isna().all() and np.array_equal(hashes, test[HASH])
    known = np.isin(hashes, np.concatenate([frames[split][HASH] for split in SPLITS[: 2 if is_test_file else 3]]))
    if known.all():
        raise InputError("The unlabelled data has no row that the splits lack. Name other rows as `unlabelled`.")
    if known.any():
        notices.append(f"Left out {counted(known.sum(), 'unlabelled row')} for occurring in a split.")
    return table.assign(**{TARGET: np.nan, GROUP: 0, HASH: hashes})[~known]


def _label_values(source: object, label: str, problem: Problem) -> list[Any] | None:
    """A DataFrame's numbers and truth values come back as such, so that `predictions == frame.label` works."""
    if not isinstance(source, pd.DataFrame) or not problem.labels or label not in source:
        return None
    if not pd.api.types.is_numeric_dtype(source[label]):
        return None
    values = {cell_text(value): value for value in source[label].dropna().drop_duplicates().tolist()}
    return [values[name] for name in problem.labels] if values.keys() >= set(problem.labels) else None


def labelled_examples(
    source: object,
    columns: Columns,
    problem: Problem,
    label: str | Sequence[str],
    options: ReadOptions,
    labels: str | None = None,
) -> tuple[list[Example], list[str]]:
    """A labelled table as examples of a trained model's problem, and notices."""
    named = [label] if isinstance(label, str) else list(label)
    label = named[0] if len(named) == 1 else "label"
    # A model that knows its classes by number needs the numbers, and not the names that a file has for them.
    by_number = bool(problem.classes) and list(problem.classes) == list(map(str, range(len(problem.classes))))
    reading = options.model_copy(update={"literal_labels": True}) if by_number else options
    table = read_table(source, reading, columns.inputs if labels else [*columns.inputs, *named])
    if labels:
        table = join_labels(table, labels, label, columns.id and find_column(columns.id, table), reading)
    table = label_column.gathered(table, label, named, problem.classes)
    label = roles.resolve(label, table)
    notices: list[str] = []
    table = label_column.cleaned(
        _aligned(table, columns, []), label, columns, problem.classes or None, options, notices
    )
    table = _labelled(table, "evaluated", label, columns, problem, options, notices)
    (table,), found = with_groups([table], columns, problem, DataSettings(), to_split=False)
    if problem.classes:
        table = number_unseen({"evaluated": table}, label, TARGET)["evaluated"]
    if problem.classes and (table[TARGET] <= UNSEEN).all():
        raise InputError(
            f"No label in column {label!r} ({listing(list(table[label].unique()))}) is a class of the model "
            f"({listing(problem.labels)}). Name the right column with --label."
        )
    return to_examples(table, columns, problem), notices + found + _unseen(table, "evaluated", label, problem)


def _sources(settings: DataSettings, given: Mapping[str, object]) -> dict[str, object]:
    def source(field: str) -> object:
        return getattr(settings, field) if given.get(field) is None else given[field]

    if source("data") is None:
        raise InputError("No data is given. Name a file, a Hub data set or a published task as `data`.")
    sources = source_splits(source("data"))
    for split in SPLITS[1:]:
        if source(split) is not None:
            parts = source_splits(source(split))
            sources[split] = parts.get(split, parts["train"])
        elif getattr(settings, f"{split}_labels") and split not in sources:
            raise InputError(f"--{split}-labels has no rows to label. Name their file with --{split}.")
    return {split: sources[split] for split in SPLITS if split in sources}


def _read(
    sources: dict[str, object], settings: DataSettings, notices: list[str]
) -> tuple[dict[str, pd.DataFrame], Columns, str, DataSettings]:
    """The tables under the training table's column names, and the settings with those names."""
    label, named = settings.label_name, settings.label_columns
    expect = roles.named_columns(settings)
    if settings.labels:
        data = read_table(sources["train"], settings, [it for it in expect if it != label] or ["text"])
        data = join_labels(data, settings.labels, label, settings.id and roles.resolve(settings.id, data), settings)
    else:
        data = read_table(sources["train"], settings, [*expect, "text", "label"])
    if not len(data):
        raise InputError("The data has a header but no rows. Give a file with one row per text.")
    named = [roles.resolve(name, data) for name in named] if len(named) > 1 else []
    data = label_column.gathered(data, label, named)
    marker = split_column.find(data, settings)
    label = roles.label_column(data.drop(columns=marker) if marker and not settings.label else data, settings)
    columns = roles.input_columns(data, settings, label)
    group, time = (name and roles.resolve(name, data) for name in (settings.group, settings.time))

    tables = split_column.by_split(data, marker, notices) if marker else {"train": data}
    for split in list(sources)[1:]:
        if split in tables:
            notices.append(f"Set aside {counted(len(tables[split]), split + ' row')} of the data, for those given.")
        labels = getattr(settings, f"{split}_labels")
        table = read_table(sources[split], settings, columns.inputs if labels else [*columns.inputs, label, *named])
        if len(table.columns) == 1 and not labels:  # bare texts, which take the name of the only input
            table = read_table(sources[split], settings, columns.inputs)
        with _in_the(split):
            if not len(table):
                raise InputError("There are no rows. Leave the file out to hold rows out from the data.")
            if labels:
                table = join_labels(table, labels, label, columns.id, settings)
            present = named if any(find_column(name, table) for name in named) else []
            table = label_column.gathered(table, label, present, data[label].unique().tolist())
            tables[split] = _aligned(split_column.rows_of(split, table, settings), columns, [label, group])
            if split == "validation":
                require_column(label, tables[split])
    tables = {split: tables[split] for split in SPLITS if split in tables}
    return tables, columns, label, settings.model_copy(update={"group": group, "time": time})


@contextmanager
def _in_the(split: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {split} data: {error}") from None


def _aligned(table: pd.DataFrame, columns: Columns, others: list[str | None]) -> pd.DataFrame:
    """The table with its columns spelled as in training."""
    optional = filter(None, [*columns.slices, *columns.extras, columns.id, *others])
    names = {find_column(name, table): name for name in optional}
    return table.rename(columns=names | {require_column(name, table): name for name in columns.inputs})


def _encoding_notices(tables: dict[str, pd.DataFrame]) -> list[str]:
    """Any bytes pass for Windows-1252, so that guess is never certain."""
    guesses = [table.attrs.pop("guessed_encoding", None) for table in tables.values()]
    notice = "Read the data as Windows-1252. If it was saved in another encoding, pass --encoding."
    return [notice] if "Windows-1252" in guesses else []


def _problem(train: pd.DataFrame, label: str, columns: Columns, settings: DataSettings) -> tuple[Problem, list[str]]:
    if settings.regression:
        return Regression(), []
    if columns.options:
        return choice_problem(train, label, columns), []
    return class_problem(train[label])


def _labelled(
    table: pd.DataFrame,
    split: str,
    label: str,
    columns: Columns,
    problem: Problem,
    options: ReadOptions,
    notices: list[str],
) -> pd.DataFrame:
    """The rows that have a label, with their targets."""
    found = targets(table, label, columns, problem, options.decimal)
    missing = np.isnan(found)
    row = "row" if split in ("train", "evaluated") else f"{split} row"
    reasons = Counter(REASONS.get(cell, "without a label") for cell in table[label][missing].tolist())
    if missing.all() and reasons.keys() & REASONS.values():
        counts = " and ".join(f"{counted(count, row)} {reason}" for reason, count in reasons.items())
        raise InputError(f"There are only {counts}. Label the rows, or have one more annotator decide.")
    if missing.all():
        raise InputError(f"No {row} has a label in column {label!r}. Name another with --label.")
    notices += [f"Set aside {counted(count, row)} {reason}." for reason, count in reasons.items()]
    return table.assign(**{TARGET: found})[~missing]


def _check_variety(train: pd.DataFrame, label: str, problem: Problem) -> None:
    if len(problem.labels) == 1 or (not problem.labels and train[TARGET].nunique() == 1):
        kind = "class" if problem.labels else "value"
        raise InputError(
            f"The training rows have only one {kind} in column {label!r}, {train[label].iloc[0]!r}. "
            "Add rows with another, or name another column with --label."
        )


def _check_labels_are_classes(frame: pd.DataFrame, split: str, label: str, problem: Problem, remedy: str) -> None:
    unseen = frame[TARGET] <= UNSEEN
    known = len(frame) - unseen.sum()
    if known >= LEAST_KNOWN * len(frame):
        return
    count = f"Only {known:,} of the {len(frame):,} {split} rows have" if known else f"No {split} row has"
    strangers = listing(list(frame.loc[unseen, label].str.strip().unique()), 3)
    raise InputError(
        f"{count} a label that training has: column {label!r} holds {strangers} there, "
        f"and {listing(problem.labels, 3)} in training. {remedy}"
    )


def _remedy(split: str, tables: dict[str, pd.DataFrame], settings: DataSettings) -> str:
    """For a split whose labels are no classes."""
    if split in tables:
        return f"Write the {split} labels as the training labels are written."
    if settings.time:
        return "The newest rows are held out, and their classes are new. Leave out --time."
    if settings.group:
        return f"Groups by {settings.group!r} are held out whole, and classes with them. Leave out --group."
    return "Add rows for each class."


def _keep_trained_classes(frames: dict[str, pd.DataFrame], problem: Problem) -> Problem:
    """Drop the classes that splitting left without a training row, and renumber the targets."""
    trained = np.unique(frames["train"][TARGET])
    if len(trained) < len(problem.labels):
        for split, frame in frames.items():
            old = frame[TARGET].to_numpy()
            new = np.where(np.isin(old, trained), np.searchsorted(trained, old), UNSEEN)
            frames[split] = frame.assign(**{TARGET: np.where(np.isnan(old), np.nan, new)})
    return replace(problem, labels=tuple(problem.labels[int(index)] for index in trained))


def _class_notices(frames: dict[str, pd.DataFrame], label: str, problem: Problem) -> list[str]:
    notices = [notice for split in SPLITS[1:] for notice in _unseen(frames[split], split, label, problem)]
    validated = set(frames["validation"][TARGET].unique())
    if absent := [name for index, name in enumerate(problem.labels) if index not in validated]:
        notices.append(f"No validation row has the class {listing(absent)}, so selection cannot weigh it.")
    return notices


def _unseen(frame: pd.DataFrame, split: str, label: str, problem: Problem) -> list[str]:
    unseen = frame[frame[TARGET] <= UNSEEN]
    if not problem.classes or not len(unseen):
        return []
    names = listing(sorted(unseen[label].str.strip().unique()))
    return [f"A label that training lacks ({names}) counts as an error in {counted(len(unseen), split + ' row')}."]
