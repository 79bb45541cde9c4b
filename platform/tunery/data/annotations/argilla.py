"""Argilla: its nested records, and its flat ones with a column `QUESTION.responses`."""

from collections import defaultdict
from typing import Any

import pandas as pd

from tunery.data.annotations.nested import ANSWER, Annotated, Vote, answer_text, members, objects
from tunery.data.annotations.votes import majority
from tunery.data.label_sets import listed
from tunery_trainables.inputs.columns import find_column

_RESPONSES = ".responses"
_UNFINISHED = ("discarded", "draft")


def take_apart(record: dict[str, Any]) -> Annotated | None:
    """A suggestion is a model's guess, and has no vote."""
    given = record.get("responses")
    if not isinstance(record.get("fields"), dict) or not isinstance(given, dict | list):
        return None
    votes = [
        Vote(question, f"responses.{question}.value", answer_text(response.get("value")))
        for question, responses in (given if isinstance(given, dict) else _by_question(given)).items()
        for response in objects(responses)
        if str(response.get("status")).lower() not in _UNFINISHED
    ]
    return Annotated(record["fields"], votes)


def _by_question(responses: list[Any]) -> dict[str, list[Any]]:
    """Version 1 lists the responses by user."""
    found = defaultdict(list)
    for response in objects(responses):
        for question, answer in members(response.get("values")).items():
            found[question].append(members(answer) | {"status": response.get("status")})
    return found


def with_answers(table: pd.DataFrame) -> pd.DataFrame:
    for name in [name for name in table if name.lower().endswith(_RESPONSES)]:
        if users := find_column(f"{name}.users", table):
            status = find_column(f"{name}.status", table)
            cells = zip(table[name], table[users], table[status] if status else [""] * len(table), strict=True)
            answers = pd.array([_decided(*row) for row in cells], dtype="str")
            table = table.assign(**{name: answers, ANSWER + name[: -len(_RESPONSES)]: answers})
    return table


def _decided(responses: str, users: str, statuses: str) -> str:
    """The list of one user is that user's labels, and not a list of votes."""
    answers = (listed(responses) or [responses]) if listed(users) else [responses]
    states = listed(statuses) or [statuses] * len(answers)
    return majority(it for it, state in zip(answers, states, strict=False) if state.lower() not in _UNFINISHED)
