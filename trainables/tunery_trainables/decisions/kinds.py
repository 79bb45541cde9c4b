"""Each decision by the name that a model's file knows it by."""

from collections.abc import Mapping
from typing import Any

from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.identity import Identity

DECISIONS: dict[str, type[Decision]] = {it.name: it for it in (Argmax, Identity)}


def load_decision(stored: Mapping[str, Any]) -> Decision:
    return DECISIONS[stored["name"]].from_dict(stored)
