"""The error that a user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something is wrong with the user's input. The message is one line: the cause, then the fix."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """An error for a name that is not among the choices, with the nearest one suggested."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")
