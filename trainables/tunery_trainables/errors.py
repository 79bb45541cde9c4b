"""The error that a user can fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Something is wrong with the user's input. The message is one line: the cause, then the fix."""


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@contextmanager
def naming_damage(file: Path) -> Iterator[None]:
    """For reading a file that tunery wrote. Each format's library has errors of its own for a broken one."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        reason = first_line(error)
        raise InputError(
            f"{file} is damaged ({reason[:200]}). Restore it from a copy, or run the sweep anew."
        ) from error


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """An error for a name that is not among the choices, with the nearest one suggested."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")
