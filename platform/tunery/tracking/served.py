"""The MLflow model. This file is copied into each registered version, and runs there without tunery."""

from typing import Any

import pandas as pd

from tunery_trainables.model import Model

from .payloads import bad_request, keep_texts_whole


class Ensemble:
    def __init__(self, folder: str) -> None:
        self.model = Model(folder).loaded()  # now, and not during the first request
        keep_texts_whole(self.model.columns)

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        rows = model_input.to_dict("list")
        if len(model_input) == 1:  # MLflow makes one row of a dict of lists, with a whole list in each cell
            rows = {name: cell for name, (cell,) in rows.items()}
        with bad_request():
            answers = pd.DataFrame(self.model.predict_table(rows))
        return answers.set_axis(model_input.index) if len(answers) == len(model_input) else answers


_load_pyfunc = Ensemble  # the name that MLflow calls
