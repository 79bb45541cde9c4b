import numpy as np
import pytest
from transformers import AutoTokenizer

from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example

LONG = "invoice " + "please " * 40 + "parcel " + "thanks " * 40 + "password"


@pytest.fixture
def words(tiny_backbone, tiny_model):
    decode = AutoTokenizer.from_pretrained(tiny_model()).convert_ids_to_tokens

    def words(example, *settings):
        tokens = tokenise(tiny_backbone(), [example], *settings)
        return " ".join(decode(tokens.ids.tolist())), tokens

    return words


def test_head_and_tail(words):
    assert words(Example("", (LONG,)), 6, "head")[0] == "[CLS] invoice please please please [SEP]"
    text, tokens = words(Example("", (LONG,)), 6, "head_tail")
    assert text == "[CLS] invoice please thanks password [SEP]"
    assert tokens.truncated.all()


def test_the_longer_text_of_a_pair_is_cut_first(words):
    text, tokens = words(Example("", (LONG, "late refund")), 8)
    assert text == "[CLS] invoice please please [SEP] late refund [SEP]"
    assert tokens.types.tolist() == [0, 0, 0, 0, 0, 1, 1, 1]


def test_spans_are_never_cut_away(words):
    spans = tuple((LONG.index(word), LONG.index(word) + len(word)) for word in ("parcel", "password"))
    text, tokens = words(Example("", (LONG,), spans=spans), 7)
    assert text == "[CLS] please parcel thanks thanks password [SEP]"
    assert tokens.marks.tolist() == [0, 0, 1, 0, 0, 2, 0]


def test_a_huge_text_gives_the_same_ends(words):
    assert words(Example("", (LONG * 1000,)), 6, "head_tail")[0] == words(Example("", (LONG,)), 6, "head_tail")[0]


def test_the_model_limits_the_length(tiny_backbone):
    assert tokenise(tiny_backbone("roberta"), [Example("", (LONG * 3,))], 512).lengths.tolist() == [128]


def test_equal_rows_are_tokenised_once(tiny_backbone):
    first, second = (tokenise(tiny_backbone(), [Example(name, (LONG,))], 32) for name in "ab")
    assert first is second


def test_take_reorders_whole_sequences(tiny_backbone):
    examples = [Example("", (text,)) for text in ("", "late", "my parcel is late")]
    taken = tokenise(tiny_backbone(), examples, 32).take(np.array([2, 0]))
    assert taken.ids.tolist() == tokenise(tiny_backbone(), [examples[2], examples[0]], 32).ids.tolist()
