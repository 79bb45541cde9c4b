"""The MLflow model. This file is copied into each registered version, and runs there without tunery."""

from typing import Any

import pandas as pd

from tunery_trainables.model import Model


class Ensemble:
    def __init__(self, folder: str) -> None:
        self.model = Model(folder).loaded()  # now, and not during the first request

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return pd.DataFrame(self.model.predict_table(model_input), index=model_input.index)


_load_pyfunc = Ensemble  # the name that MLflow calls
