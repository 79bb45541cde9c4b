"""What a model keeps of the rows that it was trained or selected on, so that later scores can leave them out."""

from collections.abc import Sequence

import numpy as np

from tunery.data.hashing import row_hashes
from tunery.data.task import TaskData
from tunery_trainables.examples import Example
from tunery_trainables.model import Model

SEEN_ROWS = "seen_rows.npy"


def seen_files(data: TaskData, splits: Sequence[str]) -> dict[str, np.ndarray]:
    """The arrays that a model folder holds about these splits, by file name."""
    return {SEEN_ROWS: np.unique(np.concatenate([data.row_hashes(split) for split in splits]))}


def is_seen(model: Model, examples: Sequence[Example]) -> np.ndarray:
    return np.isin(row_hashes(examples), np.load(model.folder / SEEN_ROWS))
