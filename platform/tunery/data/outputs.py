"""A model's answers beside the rows that they are for."""

import numpy as np
import pandas as pd

from tunery_trainables.model import Model


def with_predictions(table: pd.DataFrame, model: Model, predictions: np.ndarray) -> pd.DataFrame:
    """The input's columns, `prediction`, and a probability per class. An input of the same name is kept too."""
    outputs = pd.DataFrame(model.output_columns(predictions), index=table.index)
    kept = table.copy(deep=False)
    for name in outputs.columns.intersection(table.columns):
        free = f"input_{name}"
        while free in kept:
            free = f"input_{free}"
        kept = kept.rename(columns={name: free})
    return pd.concat([kept, outputs], axis=1)
