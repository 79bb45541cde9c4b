"""The MLflow model. This file is copied into each registered version, and runs there without tunery."""

from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from tunery_trainables.model import Model


class Ensemble(PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = Model(context.artifacts["model"])
        _ = self.model.members  # loaded now, and not during the first request

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return pd.DataFrame(self.model.predict_table(model_input), index=model_input.index)


set_model(Ensemble())
