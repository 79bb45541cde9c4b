"""Who decides a label in the exports of annotation tools."""

import json

import pandas as pd
import pytest

from tunery.data.prepare import labelled_examples
from tunery.data.settings import ReadOptions
from tunery_trainables.errors import InputError

TIED = "Set aside 1 row on which the annotators are tied."


@pytest.fixture
def export(write):
    return lambda records: write("export.jsonl", "\n".join(map(json.dumps, records)))


@pytest.fixture
def votes(rows):
    """Each text's votes: a majority for its label, but for a tie on one more text."""
    patterns = [lambda it: [it], lambda it: [it, it], lambda it: ["other", it, it.upper()]]
    return {text: patterns[n // 10](rows[text]) for n, text in enumerate(rows)} | {"a tie": ["billing", "login"]}


def choice(*labels, question="topic"):
    return {"from_name": question, "type": "choices", "value": {"choices": list(labels)}}


def studio(votes):
    comment = {"from_name": "why", "type": "textarea", "value": {"text": ["hard to say"]}}
    return [
        {
            "id": n,
            "data": {"text": text, "label": "guess"},
            "annotations": [
                *({"result": [comment, choice(vote)][n % 2 :]} for vote in given),
                {"result": [choice("other")], "was_cancelled": True},
            ],
            "predictions": [{"result": [choice("other")]}],
        }
        for n, (text, given) in enumerate(votes.items())
    ]


def studio_min(votes):
    rows = [(n, text, vote) for n, text in enumerate(votes) for vote in votes[text]]
    return [
        {"id": n, "text": text, "label": it, "annotator": 1, "annotation_id": k} for k, (n, text, it) in enumerate(rows)
    ]


def argilla(votes):
    return [
        {
            "fields": {"text": text},
            "suggestions": {"topic": {"value": "other"}},
            "responses": {
                "topic": [*({"value": vote} for vote in given), {"value": "other", "status": "discarded"}],
                "why": [{"value": f"because of {text}"}],
            },
        }
        for text, given in votes.items()
    ]


def argilla_flat(votes):
    return [
        {"text": text, "topic.responses": given, "topic.responses.users": [f"u{n}" for n in range(len(given))]}
        for text, given in votes.items()
    ]


def prodigy(votes):
    return [
        {"text": text, "_input_hash": n, "accept": [vote], "answer": "accept"}
        for n, text in enumerate(votes)
        for vote in votes[text]
    ]


@pytest.mark.parametrize("tool", [studio, studio_min, argilla, argilla_flat, prodigy])
def test_a_majority_decides_and_ties_are_counted(export, load, rows, votes, tool):
    data = load(export(tool(votes)))
    assert data.answers == rows and sum(map(len, data.frames.values())) == 30
    assert data.notices == [TIED]


def test_dotted_paths_name_the_same_columns(export, load, rows, votes):
    path = export(studio(votes))
    data = load(path, text="data.text", label="annotations.result.value.choices")
    assert data.fingerprints() == load(path).fingerprints() and data.answers == rows
    assert len(labelled_examples(path, data.columns, data.problem, data.label, ReadOptions())[0]) == 30


def test_ground_truth_overrules_the_majority(export, load, rows, votes):
    tasks = studio(votes)
    tasks[-1]["annotations"][1]["ground_truth"] = True
    assert load(export(tasks)).answers == rows | {"a tie": "login"}


def test_one_of_several_questions_is_named(export, load, rows):
    results = {text: [choice(label), choice(label[0], question="letter")] for text, label in rows.items()}
    path = export({"data": {"body": text}, "annotations": [{"result": it}]} for text, it in results.items())
    with pytest.raises(InputError, match=r"Choose from: body, topic, letter. Name it with --label"):
        load(path)
    assert load(path, label="Topic").answers == rows


def test_nothing_but_ties(export, load, rows):
    with pytest.raises(InputError, match="only 30 rows on which the annotators are tied"):
        load(export(studio(dict.fromkeys(rows, ("billing", "login")))))


@pytest.mark.parametrize("literal", [False, True])
def test_prodigy_trains_on_what_was_accepted(export, load, rows, literal):
    records = [{"text": text, "label": label, "answer": "accept"} for text, label in rows.items()]
    records += [
        {"text": f"{it} {n}", "label": "login", "answer": it} for n, it in enumerate(["reject"] * 2 + ["IGNORE"])
    ]
    data = load(export(records), literal_labels=literal)
    assert data.answers == rows
    assert data.notices == ["Set aside 2 rows whose label was rejected.", "Set aside 1 row that the annotator ignored."]


def test_one_label_that_is_accepted_or_rejected_is_two_classes(export, load, rows):
    answers = dict(zip(rows, ["accept", "reject", "ignore"] * 10, strict=True))
    path = export({"text": text, "label": "SPAM", "answer": it, "_task_hash": 1} for text, it in answers.items())
    names = {"accept": "SPAM", "reject": "not SPAM"}
    assert load(path).answers == {text: names[it] for text, it in answers.items() if it in names}
    assert load(path, label="answer").problem.labels == ("accept", "reject")
    assert len(load(pd.DataFrame({"text": list(rows), "answer": list(answers.values())}), label="answer").answers) == 30


def test_one_spacy_category_is_two_classes(export, load, rows):
    path = export({"text": text, "cats": {"LOGIN": int(label == "login")}} for text, label in rows.items())
    assert load(path).answers == {text: "LOGIN" if label == "login" else "not LOGIN" for text, label in rows.items()}


@pytest.mark.parametrize(
    "records",
    [
        [{"data": {"text": "both"}, "annotations": [{"result": [choice("a", "b")]}, {"result": [choice("b", "a")]}]}],
        [{"text": "both", "id": 1, "annotation_id": 1, "annotator": 1, "label": {"choices": ["a", "b"]}}],
        [{"text": "both", "topic.responses": [["a", "b"]], "topic.responses.users": ["u"]}],
        [{"text": "both", "cats": {"a": 1, "b": 1}}],
        [{"text": "both", "_input_hash": 1, "label": label, "answer": "accept"} for label in "ab"],
    ],
)
def test_several_labels_are_not_taken_for_a_tie_or_for_none(export, load, records):
    with pytest.raises(InputError, match="several labels"):
        load(export(records))
