"""What a model costs to store and to run."""

import time
from collections.abc import Sequence

from tunery_trainables.examples import Example
from tunery_trainables.model import Model

ENOUGH_SECONDS = 1.0


def measure(model: Model, examples: Sequence[Example]) -> dict[str, float]:
    size = sum(file.stat().st_size for file in model.folder.rglob("*") if file.is_file())
    return {"megabytes": size / 1e6, "rows_per_second": _rows_per_second(model, examples)}


def _rows_per_second(model: Model, examples: Sequence[Example]) -> float:
    """On ever more rows, until they take long enough to time. The first few load the weights."""
    rows = 16
    model.predict_examples(examples[:rows])
    while True:
        sample, began = examples[:: max(1, len(examples) // rows)], time.perf_counter()
        model.predict_examples(sample)
        seconds = time.perf_counter() - began
        if seconds >= ENOUGH_SECONDS or len(sample) == len(examples):
            return len(sample) / seconds
        rows *= 4
