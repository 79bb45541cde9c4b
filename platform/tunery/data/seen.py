"""What a model keeps of the rows that it was trained or selected on, so that later scores can leave them out.

A row is seen if it is one of those, or if the run's split would have kept it with one: as a near-duplicate, or by
the user's group column. Each hash stands for a whole text, a band of it or a group, and never for a word.
"""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from tunery.data import groups, near_duplicates, sketches
from tunery.data.hashing import row_hashes
from tunery.data.task import HASH, TARGET, TaskData
from tunery_trainables.errors import naming_damage
from tunery_trainables.examples import Example
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.model import Model

SEEN_ROWS = "seen_rows.npy"  # all that a model of format 1 has
SKETCHES = "seen_sketches.npy"
TEMPLATES = "seen_templates.npy"
GROUPS = "seen_groups.npy"
GROUP_COLUMN = "seen_group_column.npy"
HELD_OUT = "held_out_rows.npy"
SLOTS_PER_GROUP = 1000  # a group may be a person's name, so one wrong guess in this many matches too

# A run exports a first model and then its last, and a million rows take seconds to sketch.
_made: WeakKeyDictionary[TaskData, dict[tuple[str, ...], dict[str, np.ndarray]]] = WeakKeyDictionary()


def seen_files(data: TaskData, splits: Sequence[str]) -> dict[str, np.ndarray]:
    """The arrays that a model folder holds about the labelled rows of these splits, by file name."""
    made, key = _made.setdefault(data, {}), tuple(splits)
    if key not in made:
        made[key] = _files(data, splits)
    return made[key]


def _files(data: TaskData, splits: Sequence[str]) -> dict[str, np.ndarray]:
    frames = [frame for split in splits if (frame := data.frame(split))[TARGET].notna().any()]
    rows = pd.concat(frames)
    hashes = rows[HASH].to_numpy()
    files = {SEEN_ROWS: np.unique(hashes), HELD_OUT: np.setdiff1d(data.row_hashes("test"), hashes)}
    if data.near_duplicates:
        texts = replace(data.columns, slices=(), extras=(), id=None).examples(rows)
        files |= _text_files(texts, hashes, data.problem.strata(rows[TARGET].to_numpy()))
    if data.group and len(keys := np.setdiff1d(_group_keys(rows[data.group].fillna("")), np.uint64(0))):
        files |= {GROUP_COLUMN: np.array(data.group), GROUPS: np.sort(_slots(keys, len(keys)))}
    return files


def _text_files(examples: Sequence[Example], hashes: np.ndarray, strata: np.ndarray) -> dict[str, np.ndarray]:
    """Where a few wordings make up the data, new rows have them too. The split parts those, and so does this."""
    signatures = near_duplicates.sign(examples)
    templates, clusters = near_duplicates.cluster(signatures)
    keys, loosened = groups.loosen(clusters, templates, hashes, strata)
    kept = np.unique(signatures.template_of[~loosened[signatures.owners]])
    return {
        SKETCHES: sketches.sketch(signatures.minima[kept]),
        TEMPLATES: np.unique(templates[loosened & (keys == templates)]),
    }


def group_column(model: Model) -> str | None:
    """The column whose groups the model's run kept together."""
    stored = _stored(model, GROUP_COLUMN)
    return str(stored) if stored.size else None


def columns_with_group(model: Model) -> Columns:
    """What to read rows by for `is_seen`, which finds a row's group among its slices."""
    column = group_column(model)
    return replace(model.columns, slices=(column,) if column else ())


def groups_with_own(examples: Sequence[Example]) -> list[int]:
    """The groups of rows that `columns_with_group` read, joined by the user's column as a split would join them."""
    similar = np.array([example.group for example in examples], np.uint64)
    if not examples[0].slices:
        return similar.tolist()
    values = pd.Series([example.slices[0][1] for example in examples], dtype="str")
    keys = groups.joined_by_text(groups.named_groups(values, similar), similar)
    return pd.factorize(keys)[0].tolist()


def is_seen(model: Model, examples: Sequence[Example]) -> np.ndarray:
    return is_seen_by_any([model], [examples])


def is_seen_by_any(models: Sequence[Model], views: Sequence[Sequence[Example]]) -> np.ndarray:
    """For the same rows as each model reads them.

    Test rows count as unseen whatever they resemble, since a run's split or its user has declared them so. But
    one run's word cannot excuse a row for another: all of the models must have held it out.
    """
    copied, related, held_out = [], [], []
    for model, examples in zip(models, views, strict=True):
        hashes = row_hashes(examples)
        with naming_damage(model.folder / SEEN_ROWS):
            copied.append(np.isin(hashes, np.load(model.folder / SEEN_ROWS)))
        related.append(_is_near_duplicate(model, examples) | _is_in_seen_group(model, examples))
        held_out.append(np.isin(hashes, _stored(model, HELD_OUT)))
    has_text = np.array([any(example.segments) or bool(example.options) for example in views[0]], bool)
    return has_text & (np.any(copied, axis=0) | (np.any(related, axis=0) & ~np.all(held_out, axis=0)))


def _is_near_duplicate(model: Model, examples: Sequence[Example]) -> np.ndarray:
    found = np.zeros(len(examples), bool)
    if (model.folder / SKETCHES).exists() and len(examples):
        signatures = near_duplicates.sign(examples)
        alike = sketches.resembles(signatures.minima, _stored(model, SKETCHES))
        alike |= np.isin(signatures.templates, _stored(model, TEMPLATES))
        found[signatures.owners[alike[signatures.template_of]]] = True
    return found


def _is_in_seen_group(model: Model, examples: Sequence[Example]) -> np.ndarray:
    if (column := group_column(model)) is None:
        return np.zeros(len(examples), bool)
    keys = _group_keys(pd.Series([dict(example.slices).get(column, "") for example in examples], dtype="str"))
    stored = _stored(model, GROUPS)
    return (keys != 0) & np.isin(_slots(keys, len(stored)), stored)


def _group_keys(values: pd.Series) -> np.ndarray:
    """Zero for a row without a group."""
    return groups.named_groups(values.str.normalize("NFC"), np.zeros(len(values), np.uint64))


def _slots(keys: np.ndarray, count: int) -> np.ndarray:
    return keys % np.uint64(SLOTS_PER_GROUP * count)


def _stored(model: Model, name: str) -> np.ndarray:
    """Empty if the model has no such file."""
    file = model.folder / name
    with naming_damage(file):
        return np.load(file) if file.exists() else np.empty(0, np.uint64)
