import numpy as np
import pytest
from transformers import AutoTokenizer

from tunery_trainables.assembly import assemble
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example
from tunery_trainables.problems.regression import Regression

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


def in_context(*segments, before=150, after=150, **config):
    row = Example("", segments, context=("please " * (before - 1) + "hello", "thanks" + " again" * (after - 1)))
    return assemble("majority", {"context": True} | config, Regression(), None).rewrite(row)


@pytest.mark.parametrize("truncation", ["head", "head_tail"])
def test_the_context_is_cut_before_the_rows_own_text(truncation, words):
    text = words(in_context("late refund"), 8, truncation)[0]
    assert text == "[CLS] please hello late refund thanks again [SEP]"
    assert words(in_context("late refund", after=1), 7, truncation)[0] == "[CLS] please hello late refund thanks [SEP]"
    assert words(in_context("late", before=20_000), 5, truncation)[0] == "[CLS] hello late thanks [SEP]"


def test_a_text_too_long_even_alone_gets_no_context(words):
    assert words(in_context(LONG), 6, "head_tail")[0] == "[CLS] invoice please thanks password [SEP]"


def test_the_second_text_of_a_pair_is_not_cut_for_the_context(words):
    row = in_context("late", "my parcel is late again today")
    assert words(row, 12)[0] == "[CLS] hello late thanks [SEP] my parcel is late again today [SEP]"
    assert words(row, 5, "head", True)[0] == "[CLS] hello late thanks [SEP] [CLS] my parcel is [SEP]"


def test_a_stored_model_keeps_the_cut_that_it_was_trained_with(words):
    model = assemble("majority", {"context": True}, Regression(), None)
    model.restore({"answer": np.zeros(1)})
    row = model.rewrite(Example("", ("late",), context=("please " * 9, "thanks " * 9)))
    assert words(row, 4, "head_tail")[0] == "[CLS] please thanks [SEP]"
