"""A model's answers beside the rows that they are for."""

from typing import Any

import numpy as np
import pandas as pd

from tunery_trainables.model import Model

MOST_COLUMNS, MOST_PROBABILITIES = 100, 500_000  # a million take about a second to write


def with_predictions(table: pd.DataFrame, model: Model, predictions: np.ndarray) -> pd.DataFrame:
    """The input's columns, `prediction`, and a probability per class. An input of the same name is kept too."""
    return _beside(table, model.output_columns(predictions))


def with_brief_predictions(table: pd.DataFrame, model: Model, predictions: np.ndarray) -> pd.DataFrame:
    """The same, but of very many classes and rows only the answer's `probability`."""
    if model.problem.width <= MOST_COLUMNS or predictions.size <= MOST_PROBABILITIES:
        return with_predictions(table, model, predictions)
    probability = predictions[np.arange(len(predictions)), model.decision.decide(predictions)]
    return _beside(table, {"prediction": model.decide(predictions), "probability": probability})


def _beside(table: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    outputs = pd.DataFrame(columns, index=table.index)
    kept = table.copy(deep=False)
    for name in outputs.columns.intersection(table.columns):
        free = f"input_{name}"
        while free in kept:
            free = f"input_{free}"
        kept = kept.rename(columns={name: free})
    return pd.concat([kept, outputs], axis=1)
