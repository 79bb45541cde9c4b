"""From labelled tables to three splits that do not flatter."""

import numpy as np
import pandas as pd

from tunery.data import groups, splits
from tunery.data.hashing import row_hashes
from tunery.data.numbers import parse_times
from tunery.data.settings import DataSettings
from tunery.data.splits import SPLITS, TRAIN, VALIDATION
from tunery.data.task import GROUP, HASH, TARGET
from tunery_trainables.columns import NOT_FOUND, Columns
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Problem

_TEXT_GROUP = "__text_group__"
_MOST_LEFT_OUT = 0.25  # of the training rows, for resembling newer rows


def with_groups(
    tables: list[pd.DataFrame], columns: Columns, problem: Problem, settings: DataSettings, to_split: bool
) -> tuple[list[pd.DataFrame], list[str]]:
    """The tables with each row's hash and group, which hold across them. The first is the one to split."""
    examples = [example for table in tables for example in columns.examples(table)]
    similar = hashes = row_hashes(examples)
    notices: list[str] = []
    if settings.near_duplicates:
        similar, loosened = groups.text_groups(examples, hashes, _strata(tables[0], problem))
        notices += loosened if to_split else []
    keys = similar
    if settings.group:
        keys = groups.merged(np.concatenate(_own_groups(tables, settings.group, hashes)), similar)
    if columns.spans and (missing := sum(NOT_FOUND in example.spans for example in examples)):
        notices.append(f"In {missing:,} rows a word of {', '.join(columns.spans)} is not found in the text.")
    if empty := sum(not any(example.segments) and not example.options for example in examples):
        notices.append(f"{empty:,} rows have an empty text.")

    own = {HASH: hashes, _TEXT_GROUP: similar, GROUP: (keys >> np.uint64(1)).astype(np.int64)}
    pieces = {name: _per_table(values, tables) for name, values in own.items()}
    return [
        table.assign(**{name: pieces[name][i] for name in own}) for i, table in enumerate(tables)
    ], notices


def _per_table(values: np.ndarray, tables: list[pd.DataFrame]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(table) for table in tables])[:-1])


def _own_groups(tables: list[pd.DataFrame], column: str, hashes: np.ndarray) -> list[np.ndarray]:
    pieces = zip(tables, _per_table(hashes, tables), strict=True)
    return [groups.named_groups(table[column], own) if column in table else own for table, own in pieces]


def _strata(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    return np.zeros(len(table)) if problem.kind == "number" else table[TARGET].to_numpy()


def partition(
    tables: dict[str, pd.DataFrame], columns: Columns, problem: Problem, settings: DataSettings
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The three splits, and notices. Those that `tables` lacks are held out from its training rows."""
    grouped, notices = with_groups(list(tables.values()), columns, problem, settings, len(tables) < 3)
    given = dict(zip(tables, grouped, strict=True))
    pool = given.pop("train")
    for name, table in given.items():
        pool = _leave_out(pool, table, HASH, f"also occur in the {name} rows", notices)

    shares = (
        0 if "validation" in given else settings.validation_share,
        0 if "test" in given else settings.test_share,
    )
    side = _sides(pool, problem, settings, shares)
    frames = {name: given.get(name, pool[side == number]) for number, name in enumerate(SPLITS)}
    if settings.time and any(shares):
        frames["train"] = _without_older_copies(frames["train"], pool[side != TRAIN], notices)
    if not len(frames["validation"]) or (settings.time and shares[1] and not len(frames["test"])):
        raise _too_few(pool, settings)
    notices += _leaks(frames, settings)

    train = frames["train"]
    if settings.max_rows and len(train) > settings.max_rows:
        chosen = splits.sample(
            train[HASH].to_numpy(), _strata(train, problem), settings.max_rows, settings.split_seed
        )
        frames["train"] = train.iloc[chosen]
        notices.append(f"Training uses a sample of {len(chosen):,} of the {len(train):,} training rows.")
    return {name: frame.drop(columns=_TEXT_GROUP) for name, frame in frames.items()}, notices


def _sides(
    pool: pd.DataFrame, problem: Problem, settings: DataSettings, shares: tuple[float, float]
) -> np.ndarray:
    if not settings.time or not any(shares):
        return splits.stratified(pool[GROUP].to_numpy(), _strata(pool, problem), shares, settings.split_seed)
    times = parse_times(pool[settings.time], settings.time_format)
    if settings.group:  # a group is as new as its newest row
        times = pd.Series(times).groupby(pool[GROUP].to_numpy()).transform("max").to_numpy()
    return splits.chronological(times, shares)


def _without_older_copies(train: pd.DataFrame, newer: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """A cut in time runs through groups, so the older copies of held-out texts go."""
    resembling = train[_TEXT_GROUP].isin(newer[_TEXT_GROUP]).mean()
    key = _TEXT_GROUP if resembling <= _MOST_LEFT_OUT else HASH
    return _leave_out(train, newer, key, "are repeated in newer, held-out rows", notices)


def _leave_out(
    train: pd.DataFrame, held: pd.DataFrame, key: str, why: str, notices: list[str]
) -> pd.DataFrame:
    shared = train[key].isin(held[key])
    if shared.all():
        raise InputError(f"All training rows {why}. Hold out rows that the training data does not have.")
    if shared.any():
        notices.append(f"{shared.sum():,} training rows {why}, and are left out of training.")
    return train[~shared]


def _leaks(frames: dict[str, pd.DataFrame], settings: DataSettings) -> list[str]:
    """What still joins splits that the user fixed, by files or by time."""
    train, validation, test = (frames[name] for name in SPLITS)
    kin = f"a near-duplicate or a row of their {settings.group!r}" if settings.group else "a near-duplicate"
    notices = [
        f"{count:,} {name} rows have {kin} among the training rows, which may flatter their score."
        for name in SPLITS[VALIDATION:]
        if (count := frames[name][GROUP].isin(train[GROUP]).sum())
    ]
    if count := test[HASH].isin(validation[HASH]).sum():
        notices.append(f"{count:,} test rows also occur in the validation rows.")
    return notices


def _too_few(pool: pd.DataFrame, settings: DataSettings) -> InputError:
    if settings.time:
        return InputError(
            f"Column {settings.time!r} has too few distinct times to split by. Leave out --time."
        )
    kind = f"groups by {settings.group!r}" if settings.group else "distinct texts"
    return InputError(
        f"The {len(pool):,} labelled rows have {pool[GROUP].nunique():,} {kind}, too few per class to hold "
        "any out. Add rows, or give a file with --validation."
    )
