"""Users' text on a terminal, where it must stay text."""

import re

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With a space for each character that would steer the terminal or turn the line around."""
    return _CONTROLS.sub(" ", text)
