"""Code that is found by name: users' own as `package.module:name`, a package's modules, and optional packages."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules, resolve_name
from typing import Any

from tunery_trainables.errors import InputError


def import_object(path: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {path!r} ({error}). Write it as module:name, with the module on PYTHONPATH."
        ) from error


def modules_of(package: str) -> list[str]:
    return [module.name for module in iter_modules(import_module(package).__path__)]


def require_package(package: str, user: str) -> None:
    if find_spec(package) is None:
        raise InputError(f"{user} needs the package {package}. Install it with: pip install {package}")
