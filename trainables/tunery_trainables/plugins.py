"""Users' own families, metrics and embedders, named as `package.module:name`."""

from pkgutil import resolve_name
from typing import Any

from tunery_trainables.errors import InputError


def import_object(path: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {path!r} ({error}). Write it as module:name, with the module on PYTHONPATH."
        ) from error
