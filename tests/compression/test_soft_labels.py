"""Blended rows stay rows of their task."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tunery.compression.soft_labels import splice
from tunery_trainables.examples import Example

texts = st.text("ab 文\n", max_size=20)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, texts, texts, st.integers(0, 99))
def test_marked_words_stay_marked(before, after, other, seed):
    row = Example("", (f"{before}WORD{after}", after), spans=((len(before), len(before) + 4),))
    blended = splice(row, Example("", (other, other)), np.random.default_rng(seed))
    assert blended.segments[0][slice(*blended.spans[0])] == "WORD"
    assert len(blended.segments) == 2


def test_every_text_takes_words_from_the_same_column_of_the_donor():
    for separator in (" ", ""):  # a script without spaces is blended too
        row, donor = (Example("", (), options=tuple(separator.join(c * 9) for c in it)) for it in ("ab", "AB"))
        blended = splice(row, donor, np.random.default_rng(0))
        assert [set(option) - {" "} for option in blended.options] == [set("aA"), set("bB")]
