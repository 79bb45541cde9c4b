import numpy as np
import pandas as pd
import pytest

from tunery.data.outputs import with_brief_predictions
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.model import Model
from tunery_trainables.problems.classification import Classification


@pytest.mark.parametrize(("classes", "rows", "columns"), [(3, 1000, 5), (1000, 10, 1002), (1000, 1000, 3)])
def test_only_a_huge_table_of_probabilities_is_cut_to_the_answers(classes, rows, columns):
    model = Model.__new__(Model)
    model.problem, model.decision = Classification(tuple(map(str, range(classes)))), Argmax()
    model._labels = model.problem.labels
    predictions = np.random.default_rng(0).dirichlet(np.ones(classes), rows)
    table = with_brief_predictions(pd.DataFrame({"text": ["a"] * rows}), model, predictions)
    assert table.shape == (rows, columns)
    assert table.prediction.astype(int).tolist() == predictions.argmax(axis=1).tolist()
    np.testing.assert_array_equal(table.filter(like="probability").max(axis=1), predictions.max(axis=1))
