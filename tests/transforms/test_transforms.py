import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tiny
from tunery.search.space import Space
from tunery.sweep import Task
from tunery_trainables.assembly import assemble
from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.families.majority import Majority
from tunery_trainables.problems.classification import Classification

pytestmark = pytest.mark.usefixtures("one_thread")

BINARY = Classification(("0", "1"))
CLEANING = ["remove_bullets", "expand_contractions", "remove_articles", "remove_stop_words", "remove_punctuation"]


def marked(text, **fields):
    """An example whose spans are written as <word>."""
    spans = []
    while "<" in text:
        spans.append((text.index("<"), text.index(">") - 1))
        text = text.replace("<", "", 1).replace(">", "", 1)
    return Example("1", (text,), spans=tuple(spans))._replace(**fields)


def rewritten(example, **config):
    model = assemble("majority", config, BINARY, None)
    while isinstance(model, Transform):
        model, (example,) = model.inner, model.rewrite_all([example])
    return example


@pytest.fixture
def seen(monkeypatch, fit):
    """The training and validation rows that reach the family."""

    def run(train, validation, **config):
        calls, original = [], Majority.fit
        monkeypatch.setattr(Majority, "fit", lambda self, *it: calls.append(it[:2]) or original(self, *it))
        fit(assemble("majority", config, BINARY, None), train, validation)
        return calls[-1]

    return run


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return str(tiny.save_pipeline(tmp_path_factory.mktemp("pipeline")))


@pytest.mark.parametrize(
    ("switch", "before", "after"),
    [
        ("remove_punctuation", "“Well-<made>”, isn't <it>? 3.5 € नमस्ते।", "Well <made> isnt <it> 3.5 € नमस्ते"),
        ("remove_articles", "The theatre has <a stage> and an <exit>.", "theatre has <stage> and <exit>."),
        ("remove_stop_words", "It goes <up> and then the <price> is down", "goes <up> <price>"),
        ("remove_bullets", "1. Mix <it>. (...) 2. Bake\n- at 180. • Eat 3.", "Mix <it>. (...) Bake\nat 180. Eat 3."),
        ("remove_bullets", "I am 25. <You> owe -3.50", "I am 25. <You> owe -3.50"),
        ("expand_contractions", "It’s Jo's; <should>n't've. <Won't>", "It is Jo's; <should not have>. <Will not>"),
        ("lemmatise", "the <children> were <running> home", "the <child> be <run> home"),
        ("mark_spans", "<hot><cold> or warm", "[<hot>][<cold>] or warm"),
        ("spans_alone", "it is <hot> and not <very cold> here", "<hot> <very cold>"),
    ],
)
def test_a_rewrite_keeps_spans_on_their_words(switch, before, after):
    assert rewritten(marked(before), **{switch: True}) == marked(after)


def test_rewrites_reach_every_text_and_keep_a_missing_span_missing():
    row = Example("1", ("the x", "the b"), options=("the c",), context=("1. The d", "the e"), spans=((0, 0),))
    found = rewritten(row, remove_articles=True, remove_bullets=True)
    assert found == row._replace(segments=("x", "b"), options=("c",), context=("d", "e"))
    assert rewritten(row, mark_spans=True) == row


def test_marks_and_context_combine_and_spans_alone_drops_the_context():
    row = marked("2. Use <glue>.", context=("1. Cut.", "3. Dry."))
    found = rewritten(row, context=True, mark_spans=True, remove_bullets=True)
    assert found[:5] == marked("Cut. Use [<glue>]. Dry.")[:5] and found.spans == ((10, 14),)
    assert rewritten(row, context=True, spans_alone=True) == marked("<glue>")._replace(own_text=(0, 4))


pieces = st.lists(st.sampled_from(["the", "isn't", "1.", "-", " ", "  ", "\n", "!", "cat", "é"])).map("".join)


@given(pieces, pieces, pieces, st.sets(st.sampled_from([*CLEANING, "mark_spans"])))
@settings(deadline=None)
def test_any_mix_of_rewrites_keeps_the_marked_words(start, middle, end, switches):
    found = rewritten(marked(f"{start} <a> {middle} <zebra> {end}"), **dict.fromkeys(switches, True))
    assert [found.segments[0][slice(*span)] for span in found.spans] == ["a", "zebra"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"syntax": "pos"}, "my <parcel>! x noun x"),
        ({"syntax": "dependencies", "syntax_alone": True}, "dep <dobj> dep"),
        ({"syntax": "both", "syntax_alone": True}, "x dep <noun dobj> x dep"),
    ],
)
def test_syntax_follows_or_replaces_the_words(config, expected, pipeline):
    assert rewritten(marked("my <parcel>!"), spacy_pipeline=pipeline, **config) == marked(expected)


def test_transforms_and_their_pipeline_travel_into_prediction(pipeline, fit):
    rows = [Example("", ("the parcel",), 1), Example("", ("the thanks",), 0)] * 10
    config = {"syntax": "pos", "syntax_alone": True, "remove_articles": True, "characters": False}
    model = assemble("ngram", config | {"spacy_pipeline": pipeline}, BINARY, None)
    expected = fit(model, rows, rows[:2])[-1].predictions
    served = assemble("ngram", config | {"spacy_pipeline": "/gone"}, BINARY, None)
    served.restore(model.state())
    np.testing.assert_array_equal(served.predict([Example("", ("a refund",)), Example("", ("hello",))]), expected)
    assert expected.argmax(axis=1).tolist() == [1, 0]


PAIRS = [
    ("ban cars", "cars pollute"),
    ("ban cars", "walking is healthy"),
    ("Ban cars.", "roads are costly"),
    ("tax cars", "cars pollute"),
    ("tax cars", "cars are a luxury"),
    ("ban homework", "we should not ban play"),
    ("ban homework", "children need rest"),
    *((f"claim{n}", f"view{n}") for n in range(20)),
]
POSITIVES = [Example("", pair, 1) for pair in PAIRS]


@pytest.mark.parametrize("kind", ["random", "hard", "mixed"])
@pytest.mark.parametrize("ratio", [1, 3])
def test_negatives_are_new_false_pairs_for_training_only(kind, ratio, seen):
    train, validation = seen(POSITIVES, POSITIVES[:3], negatives=kind, negative_ratio=ratio, negative_label="0")
    assert validation == POSITIVES[:3]
    assert Counter(row.target for row in train) == {1: len(PAIRS), 0: ratio * len(PAIRS)}
    pairs = [(row.segments[0].lower().rstrip("."), row.segments[1]) for row in train]
    assert len(set(pairs)) == len(pairs)


def test_hard_negatives_share_words_and_a_claim_with_none_left_gets_none(seen):
    train, _ = seen(POSITIVES, POSITIVES, negatives="hard", negative_label="0")
    against_cars = {row.segments[1] for row in train if not row.target and row.segments[0] == "ban cars"}
    assert against_cars == {"cars are a luxury", "we should not ban play"}
    assert seen(POSITIVES[:3], POSITIVES, negatives="hard", negative_label="0")[0] == POSITIVES[:3]


def test_augmentation_adds_the_columns_texts_to_training_only(seen):
    rows = [marked("fold <it>", target=1, extras=(("Revised", "now fold it well"),)), marked("cut <it>", target=0)]
    train, validation = seen(rows, rows, augment="revised", augment_label="0")
    assert (train, validation) == ([*rows, marked("now fold <it> well", target=0)], rows)
    assert seen(rows, rows, augment="revised")[0][2].target == 1


def test_finer_labels_are_trained_on_and_collapsed(fit):
    kinds = [(0, "")] * 4 + [(1, "pronoun")] * 3 + [(1, "verb")] * 3
    rows = [Example("", (f"a {kind}",), target, extras=(("type", kind),)) for target, kind in kinds]
    model, served = (assemble("majority", {"finer_labels": "type"}, BINARY, None) for _ in range(2))
    np.testing.assert_allclose(fit(model, rows, rows[:1])[-1].predictions, [[0.4, 0.6]])
    np.testing.assert_allclose(model.inner.predict(rows[:1]), [[0.4, 0.3, 0.3]])
    served.restore(model.state())
    np.testing.assert_allclose(served.predict([Example("", ("new",))]), [[0.4, 0.6]])


def test_pseudo_labels_teach_the_words_of_confident_rows_only(fit):
    rows = [Example("", ("good",), 1), Example("", ("bad",), 0)] * 50
    unlabelled = [Example("", (text,)) for text in ["good fine", "bad awful", "unclear"] * 10]
    asked = [Example("", (text,), 0) for text in ("fine", "awful", "unclear")]

    def positive_shares(**config):
        model = assemble("ngram", {"characters": False} | config, BINARY, None, unlabelled=unlabelled)
        return fit(model, rows, asked)[-1].predictions[:, 1].tolist()

    fine, awful, unclear = positive_shares(pseudo_labels=True, pseudo_confidence=0.6)
    assert fine > 0.6 and awful < 0.4 and unclear == pytest.approx(0.5, abs=0.01)
    assert positive_shares(pseudo_labels=True, pseudo_confidence=1.0) == positive_shares()


def space(rows, problem=BINARY, **settings):
    workload = Workload(problem, None, len(rows), 10.0, 0.0, 0, 1e11, 1e11, len(rows[0].segments))
    return Space(Task(**settings), problem, rows, "macro_f1", [], lambda _: workload)


def test_rows_of_one_class_get_negatives_by_default():
    found = space(POSITIVES, families="ngram", recipes=[{"name": "plain", "family": "ngram"}])
    assert found.recipes[0].config == {"negatives": "hard", "negative_label": "0"}
    assert found.starts[0].config.items() >= {"negatives": "hard", "class_weights": {"0": 1, "1": 1}}.items()
    assert found.arms["ngram"].domains["negatives"].values == ["hard", "mixed", "random"]


TEXTS = [Example("", ("my parcel",), n) for n in (0, 1)]
BOTH = [*POSITIVES, POSITIVES[0]._replace(target=0)]


def test_a_label_may_be_written_as_a_number():
    start = space(BOTH, families={"ngram": {"negatives": "random", "negative_label": 0}}).starts[0]
    assert start.config["negative_label"] == "0"


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (POSITIVES, {"negatives": "none"}, "without negatives"),
        (POSITIVES, {"negative_label": 1}, "lack the class '0'"),
        (BOTH, {"negatives": "hard"}, "Set negative_label"),
        (BOTH, {"negatives": "hard", "negative_label": "no"}, "Unknown class in negative_label"),
        (TEXTS, {"negatives": ["none", "random"]}, "needs text pairs"),
        (TEXTS, {"mark_spans": [False, True]}, "needs marked spans"),
        (TEXTS, {"spans_alone": True}, "needs marked spans"),
        (TEXTS, {"augment": "revised"}, "under `extras`"),
        (TEXTS, {"finer_labels": "type"}, "under `extras`"),
        (
            [row._replace(extras=(("note", str(n)),)) for n, row in enumerate(BOTH)],
            {"finer_labels": "note"},
            "too many",
        ),
        (TEXTS, {"pseudo_labels": True}, "as `unlabelled`"),
        (TEXTS, {"lemmatise": True, "lemma_language": "klingon"}, "no lemmas for 'klingon'"),
        (TEXTS, {"syntax": "pos", "spacy_pipeline": "xx_not_installed"}, "no spaCy pipeline"),
    ],
)
def test_what_cannot_work_is_refused_before_training(rows, parameters, message):
    with pytest.raises(InputError, match=message):
        space(rows, families="ngram", parameters=parameters)


def test_a_missing_extra_embedder_or_tagger_is_refused_before_training(monkeypatch, tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(InputError, match="lacks the tags"):
        space(TEXTS, families={"ngram": {"syntax": "pos", "spacy_pipeline": str(tmp_path)}})
    with pytest.raises(InputError, match="needs a function"):
        space(TEXTS, families="embedder")
    monkeypatch.setattr("tunery_trainables.plugins.find_spec", lambda _: None)
    for parameters, package in ({"syntax": "pos"}, "spacy"), ({"lemmatise": True}, "simplemma"):
        with pytest.raises(InputError, match=f"pip install {package}"):
            space(TEXTS, families={"ngram": parameters})


def test_transforms_import_nothing_heavy():
    heavy = "{'torch', 'spacy', 'sklearn', 'simplemma', 'transformers'} & set(sys.modules)"
    code = f"import sys, tunery_trainables.bases.transform as t; t.all_transforms(); sys.exit({heavy} or 0)"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
