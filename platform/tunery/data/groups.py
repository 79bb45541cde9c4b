"""Which rows belong together, and so must stay in one split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tunery.data import near_duplicates
from tunery.data.hashing import hash_all
from tunery.data.wording import counted
from tunery_trainables.examples import Example

_LARGEST_SHARE = 0.3  # of all rows, in one group of near-duplicates
_LARGEST_CLASS_SHARE = 0.25  # of a class: a larger group fits no held-out split
_FEWEST_ROWS = 10  # a group or class below this is too small to call a template


def text_groups(examples: Sequence[Example], hashes: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A key per row that near-duplicates share, and notices. `strata` are the classes of the first rows,
    the ones that will be split: where a group is too large for that, it falls apart into finer ones."""
    templates, clusters = near_duplicates.find(examples)
    groups, loosened = loosen(clusters, templates, hashes, strata)
    notice = (
        f"There are too few templates in {counted(loosened.sum())} to keep each template in one split, "
        "so the scores may flatter the model on other wordings."
    )
    # Rows with one hash may differ in template, as `a@b` and `a b` do.
    return merged(groups, hashes), [notice] if loosened.any() else []


def loosen(
    groups: np.ndarray, templates: np.ndarray, hashes: np.ndarray, strata: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The groups, with those that are too large parted by template or else by hash, and the rows of those."""
    loosened = np.zeros(len(groups), dtype=bool)
    for finer in (templates, hashes):
        crowded = np.isin(groups, _too_large(groups[: len(strata)], strata))
        loosened |= crowded & (pd.Series(finer).groupby(groups).transform("nunique").to_numpy() > 1)
        groups = np.where(crowded, finer, groups)
        if not crowded.any():
            break
    return groups, loosened


def _too_large(groups: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Groups that dominate the table, and the large ones of a class that consists mostly of such."""
    rows = pd.Series(groups)
    class_size = rows.groupby(strata).transform("size")
    is_large = rows.groupby([strata, groups]).transform("size") > _LARGEST_CLASS_SHARE * class_size
    lumpy = (is_large.groupby(strata).transform("mean") > 0.5) & (class_size >= _FEWEST_ROWS)
    return np.concatenate([_dominant(groups), groups[(is_large & lumpy).to_numpy()]])


def _dominant(groups: np.ndarray) -> np.ndarray:
    sizes = pd.Series(groups).value_counts(sort=False)
    return sizes.index[sizes >= max(_FEWEST_ROWS, _LARGEST_SHARE * len(groups))].to_numpy()


def joined_by_text(named: np.ndarray, similar: np.ndarray) -> np.ndarray:
    """The user's groups, joined where they share a text, unless a common "thanks" would join too many."""
    joined = merged(named, similar)
    return np.where(np.isin(joined, _dominant(joined)), named, joined)


def named_groups(values: pd.Series, fallback: np.ndarray) -> np.ndarray:
    """A key per value of the user's group column. A row without a value keeps its fallback."""
    names = values.str.strip().str.casefold().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    keys = hash_all(b"group " + name.encode() for name in names.tolist())
    return np.where((names != "").to_numpy(), keys, fallback)


def merged(keys: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The groups of `keys`, joined wherever rows share a value of `other`. Each takes its smallest key."""
    codes, unique = pd.factorize(keys)
    partners = pd.Series(codes).groupby(other).transform("first").to_numpy()
    differ = codes != partners
    return near_duplicates.smallest_linked(unique, [(codes[differ], partners[differ])])[codes]
