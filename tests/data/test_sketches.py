import numpy as np

from tunery.data.near_duplicates import sign
from tunery.data.sketches import resembles, sketch
from tunery_trainables.examples import Example


def minima(rows):
    signatures = sign([Example("", row if isinstance(row, tuple) else (row,)) for row in rows])
    return signatures.minima[signatures.template_of]


def changed(texts, place=5):
    return [" ".join("other" if n == place else word for n, word in enumerate(text.split())) for text in texts]


def test_a_changed_word_is_found_and_a_shared_ending_is_not(sentences):
    texts, ending = sentences(1000, words=20), " sent from my phone please excuse typos"
    stored = sketch(minima([text + ending for text in texts]))
    assert resembles(minima([text + ending for text in changed(texts)]), stored).mean() > 0.99
    assert resembles(minima([text + ending for text in sentences(1000, seed=1, words=20)]), stored).mean() < 0.01


def test_a_pair_must_be_alike_in_both_texts(sentences):
    premises, claims = sentences(10, words=20) * 30, sentences(300, seed=1, words=20)
    stored = sketch(minima(zip(premises, claims, strict=True)))
    assert resembles(minima(zip(changed(premises), changed(claims), strict=True)), stored).mean() > 0.95
    assert not resembles(minima(zip(premises, sentences(300, seed=2, words=20), strict=True)), stored).any()


def test_a_dictionary_of_short_phrases_finds_no_more_of_the_texts_than_of_others(sentences):
    def phrases(texts):
        split = [text.split() for text in texts]
        return [" ".join(words[at : at + size]) for words in split for size in (1, 2, 3) for at in range(13 - size)]

    stored = sketch(minima(sentences(1000)))
    present, absent = (resembles(minima(phrases(sentences(1000, seed))), stored).mean() for seed in (0, 1))
    assert present < 0.001 and absent < 0.001
    assert stored.nbytes == 1000 * 16 * np.dtype(np.uint16).itemsize
