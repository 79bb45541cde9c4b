"""From labelled tables to three splits that do not flatter."""

import numpy as np
import pandas as pd

from tunery.data import groups, splits
from tunery.data.hashing import row_hashes
from tunery.data.numbers import parse_times
from tunery.data.settings import DataSettings
from tunery.data.splits import SPLITS, TRAIN, VALIDATION
from tunery.data.task import GROUP, HASH, SPARE, TARGET
from tunery.data.wording import counted, listing
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.inputs.spans import NOT_FOUND
from tunery_trainables.problems.base import Problem

_TEXT_GROUP, _EMPTY = "__text_group__", "__empty__"
MOST_HELD_OUT = 5000  # pins an accuracy to about a point
_MOST_LEFT_OUT = 0.25  # of the training rows, for resembling held-out rows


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
        keys = groups.joined_by_text(np.concatenate(_own_groups(tables, settings.group, hashes)), similar)
    if columns.spans and (missing := sum(NOT_FOUND in example.spans for example in examples)):
        notices.append(f"A word of {listing(columns.spans)} is not found in the text of {counted(missing)}.")
    empty = np.array([not any(example.segments) and not example.options for example in examples])
    if empty.any():
        notices.append(f"The text is empty in {counted(empty.sum())}.")

    own = {HASH: hashes, _TEXT_GROUP: similar, _EMPTY: empty, GROUP: (keys >> np.uint64(1)).astype(np.int64)}
    pieces = {name: _per_table(values, tables) for name, values in own.items()}
    return [table.assign(**{name: pieces[name][i] for name in own}) for i, table in enumerate(tables)], notices


def _per_table(values: np.ndarray, tables: list[pd.DataFrame]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(table) for table in tables])[:-1])


def _own_groups(tables: list[pd.DataFrame], column: str, hashes: np.ndarray) -> list[np.ndarray]:
    pieces = zip(tables, _per_table(hashes, tables), strict=True)
    return [groups.named_groups(table[column], own) if column in table else own for table, own in pieces]


def _strata(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    return problem.strata(table[TARGET].to_numpy())


def partition(
    tables: dict[str, pd.DataFrame], columns: Columns, problem: Problem, settings: DataSettings
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The splits and the spare rows, and notices. Splits that `tables` lacks are held out from its training rows."""
    grouped, notices = with_groups(list(tables.values()), columns, problem, settings, len(tables) < 3)
    given = dict(zip(tables, grouped, strict=True))
    pool = given.pop("train")
    for name, table in given.items():
        pool = _leave_out(pool, table, HASH, name, notices)

    shares = (0 if "validation" in given else settings.validation_share, 0 if "test" in given else settings.test_share)
    side = _sides(pool, problem, settings, shares)
    frames = {name: given.get(name, pool[side == number]) for number, name in enumerate(SPLITS)}
    if (settings.time or settings.group) and any(shares):
        frames["train"] = _without_copies(frames["train"], pool[side != TRAIN], notices)
    left_out = pool[side == TRAIN].drop(frames["train"].index)
    if not len(frames["validation"]) or (settings.time and shares[1] and not len(frames["test"])):
        raise _too_few(pool, settings)
    if shares[1] and not len(frames["test"]):
        notices.append("There are too few rows or groups to hold out a test split.")
    notices += _leaks(frames, settings)

    # Every trial predicts the held-out rows. The spare ones wait for a refit, so that no row changes its split.
    limits = {name: MOST_HELD_OUT for name in SPLITS[1:] if name not in given}
    limits = {name: most for name, most in limits.items() if f"{name}_share" not in settings.model_fields_set}
    spare = [pool[:0]]
    for name, most in (limits | {"train": settings.max_rows or len(pool)}).items():
        if len(rows := frames[name]) > most:
            kept = splits.sample(rows[HASH].to_numpy(), _strata(rows, problem), most, settings.split_seed)
            frames[name] = rows.iloc[kept]
            if name != "train":
                spare.append(rows.drop(frames[name].index))
            notices.append(
                f"Training uses a sample of {most:,} of the {len(rows):,} training rows."
                if name == "train"
                else f"A sample of {most:,} of the {len(rows):,} {name} rows is used. Set --{name}-share to use all."
            )
    frames[SPARE] = pd.concat([*spare, left_out])
    return {name: frame.drop(columns=[_TEXT_GROUP, _EMPTY]) for name, frame in frames.items()}, notices


def _sides(pool: pd.DataFrame, problem: Problem, settings: DataSettings, shares: tuple[float, float]) -> np.ndarray:
    if not settings.time or not any(shares):
        return splits.stratified(pool[GROUP].to_numpy(), _strata(pool, problem), shares, settings.split_seed)
    times = parse_times(pool[settings.time], settings.time_format)
    if settings.group:  # a group is as new as its newest row
        times = pd.Series(times).groupby(pool[GROUP].to_numpy()).transform("max").to_numpy()
    return splits.chronological(times, shares)


def _without_copies(train: pd.DataFrame, held: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """A cut by time or by the user's groups may part copies of a text. Those in training go."""
    resembling = train[_TEXT_GROUP].isin(held[_TEXT_GROUP]).mean()
    key = _TEXT_GROUP if resembling <= _MOST_LEFT_OUT else HASH
    return _leave_out(train, held, key, "held-out", notices)


def _leave_out(train: pd.DataFrame, held: pd.DataFrame, key: str, kind: str, notices: list[str]) -> pd.DataFrame:
    shared = train[key].isin(held[key])
    if shared.all():
        raise InputError(f"All training rows are {kind} rows too. Hold out rows that training does not have.")
    if copies := (shared & ~train[_EMPTY]).sum():
        notices.append(f"Left {counted(copies)} out of training for occurring among the {kind} rows.")
    if empty := (shared & train[_EMPTY]).sum():
        notices.append(f"Left {counted(empty)} out of training for having no text.")
    return train[~shared]


def _leaks(frames: dict[str, pd.DataFrame], settings: DataSettings) -> list[str]:
    """What still joins splits that the user fixed, by files or by time."""
    frames = {name: frame[~frame[_EMPTY]] for name, frame in frames.items()}
    train, validation, test = (frames[name] for name in SPLITS)
    kin = f"a near-duplicate or the {settings.group!r}" if settings.group else "a near-duplicate"
    notices = [
        f"The training rows hold {kin} of {counted(count, name + ' row')}, which may flatter the score."
        for name in SPLITS[VALIDATION:]
        if (count := frames[name][GROUP].isin(train[GROUP]).sum())
    ]
    if count := test[HASH].isin(validation[HASH]).sum():
        notices.append(f"The validation rows repeat {counted(count, 'test row')}.")
    return notices


def _too_few(pool: pd.DataFrame, settings: DataSettings) -> InputError:
    if settings.time:
        return InputError(f"Column {settings.time!r} has too few distinct times to split by. Leave out --time.")
    kind = f"groups by {settings.group!r}" if settings.group else "distinct texts"
    return InputError(
        f"The {len(pool):,} labelled rows have {pool[GROUP].nunique():,} {kind}, too few per class to hold "
        "any out. Add rows, or give a file with --validation."
    )
