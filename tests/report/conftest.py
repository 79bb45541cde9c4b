import json
import random

import pandas as pd
import pytest

import tiny
from commands import tunery
from tunery.store.run_folder import RunFolder

BROKEN_FAMILY = """
from tunery_trainables.families.ngram import Ngram

class Broken(Ngram):
    def fit(self, train, *_):
        raise ValueError(f"cannot read {train[0].segments[0]}")
"""
ODD_LABELS = {"billing": "<script>alert(1)</script>", "delivery": 'C++ & "co"', "login": "כניסה לחשבון"}


def write_sweep(home):
    """A task of every kind. Each cell but the labels holds the word `planted`."""
    rng = random.Random(0)
    tickets = tiny.tickets(400, noise=0.3)
    tickets["text"] += " planted <img src=x onerror=alert(2)>"
    topics = [tiny.TOPICS[label].split() for label in tickets.label]
    words = [rng.choice(topic) for topic in topics]
    answers = [rng.choice("AB") for _ in words]
    others = rng.choices(words, k=len(words))
    many = [n % 80 for n in range(1200)] + [0] * 1400
    tables = {
        "odd": tickets.assign(
            text=tickets.text + " שלום" * 200,
            label=tickets.label.map(ODD_LABELS),
            key=[f"planted-{n}" for n in tickets.index],
            desk=[f"<b>planted {n % 3}" for n in tickets.index],
        ),
        "many": pd.DataFrame(
            {
                "text": [f"planted w{(n + (rng.random() < 0.3)) % 80} x{rng.randrange(10**6)}" for n in many],
                "label": [f"a_long_name_that_only_its_end_tells_from_the_others_{n}" for n in many],
            }
        ),
        "choice": tickets.assign(
            A=[right if answer == "A" else "thanks" for right, answer in zip(words, answers, strict=True)],
            B=[other if answer == "B" else "hello" for other, answer in zip(others, answers, strict=True)],
            label=[answer if rng.random() < 0.8 else "A" for answer in answers],
        ),
        "number": tickets.assign(second=words, label=[len(label) + rng.random() for label in tickets.label]),
        "spans": tickets.assign(word="planted", label=tickets.label == "billing"),
        "unlabelled": tiny.tickets(20, seed=1).assign(word="the").drop(columns="label"),
    }
    for name, table in tables.items():
        table.to_csv(home / f"{name}.csv", index=False)
    tasks = [
        {"data": "odd.csv", "text": "text", "id": "key", "slices": "desk", "trials": 12},
        {"data": "many.csv", "trials": 1},
        {"data": "choice.csv", "text": "text", "options": ["A", "B"], "metric": "log_loss"},
        {"data": "number.csv", "text": "text", "pair": "second", "regression": True, "metric": "rmse"},
        {"data": "spans.csv", "text": "text", "spans": "word", "test": "unlabelled.csv", "folds": 2},
        {"data": "spans.csv", "text": "text", "name": "broken", "families": "broken:Broken", "trials": 1},
    ]
    shared = {"families": "ngram", "parameters": {"characters": False}, "trials": 3, "folds": 1, "workers": 1}
    (home / "broken.py").write_text(BROKEN_FAMILY)
    (home / "sweep.yaml").write_text(json.dumps(shared | {"near_duplicates": False, "tasks": tasks}))


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    home = tmp_path_factory.mktemp("varied")
    write_sweep(home)
    tunery("run", "sweep.yaml", "--out", "run", cwd=home, code=1)  # one task has no model
    return RunFolder(home / "run")
