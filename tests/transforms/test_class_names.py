import pytest

from tunery import InputError
from tunery_trainables.assembly import assemble, check
from tunery_trainables.examples import Example
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.classification import Classification

PROBLEM = Classification(("card_lost", "PinReset", "3"))
ROWS = [Example("", (text,), n) for n, text in enumerate(["help me", "help you", "help us"])]


def test_a_name_is_learnt_as_a_row_of_its_class(fit):
    model = assemble("ngram", {"class_names": True, "characters": False}, PROBLEM, None)
    assert [row.segments for row in model.resample(ROWS, None)[3:]] == [("card lost",), ("pin reset",)]
    asked = [Example("", (text,), 0) for text in ("I lost my card", "reset the pin")]
    assert fit(model, ROWS, asked)[-1].predictions.argmax(axis=1).tolist() == [0, 1]


def test_a_name_cannot_stand_for_a_pair():
    with pytest.raises(InputError, match="one text"):
        check("ngram", {"class_names": True}, Given(PROBLEM, [row._replace(segments=("a", "b")) for row in ROWS]))
