"""What the tools that nest their annotations in JSON have in common."""

from typing import Any, NamedTuple

from tunery_trainables.inputs.columns import cell_text

ANSWER = "annotation."  # before a question's name, in the column of its answers


class Vote(NamedTuple):
    question: str
    path: str  # the dotted name of its place in the record
    answer: str


class Annotated(NamedTuple):
    """A record, taken apart."""

    fields: dict[str, Any]
    votes: list[Vote]


def members(value: object) -> dict[str, Any]:
    """An object's members under their names in lower case. Anything else has none."""
    return {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [members(item) for item in value] if isinstance(value, list) else []


def answer_text(value: object) -> str:
    """The order in which labels were ticked does not count."""
    return cell_text(sorted(map(cell_text, value)) if isinstance(value, list) else value)
