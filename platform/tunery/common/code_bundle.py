"""The code that goes along to a cluster's nodes or into a registered model: tunery's own, and plug-ins."""

import ast
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

OWN_PACKAGES = ("tunery", "tunery_trainables")
PLUGIN_KEYS = ("family", "families", "recipes", "parameters", "config", "metric")
CODE_SUFFIXES = (".py", ".so", ".pyd")


def plugin_modules(settings: Mapping[str, Any]) -> list[str]:
    """The top-level modules behind each `module:name` in a sweep or an ensemble's member."""
    values = [[part.get(key) for key in PLUGIN_KEYS] for part in (settings, *settings.get("tasks", []))]
    paths = (re.fullmatch(r"([^\W\d]\w*)[\w.]*:[\w.]+", text) for text in _strings(values))
    modules = [path[1] for path in paths if path and path[1] not in OWN_PACKAGES and _location(path[1])]
    for module in modules:  # grows as it is read
        if not index_package(module):
            modules += [neighbour for neighbour in _imported_neighbours(module) if neighbour not in modules]
    return list(dict.fromkeys(modules))


def index_package(module: str) -> str | None:
    """The package that pip would install for a module. A user's own code has none, and must be copied."""
    for name in _packages_by_module().get(module, []):
        found = distribution(name)
        if found.read_text("INSTALLER") and not found.read_text("direct_url.json"):
            return name
    return None


def copy_module(module: str, target: Path) -> Path:
    """Of a user's package only the code: rows, run folders and secrets may lie among it."""
    source = _location(module)
    assert source
    target.mkdir(parents=True, exist_ok=True)
    if source.is_file():
        return Path(shutil.copy(source, target))
    for file in filter(Path.is_file, source.rglob("*")):
        inner = file.relative_to(source)
        hidden = any(part.startswith(".") or part == "__pycache__" for part in inner.parts)
        if not hidden and (module in OWN_PACKAGES or file.suffix in CODE_SUFFIXES):
            (target / module / inner).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target / module / inner)
    return target / module


def stage_code(sweep: Mapping[str, Any], folder: Path) -> Path:
    """Fill a folder from which a node that has only the libraries can run this sweep."""
    for module in (*OWN_PACKAGES, *(module for module in plugin_modules(sweep) if not index_package(module))):
        copy_module(module, folder)
    version = distribution("tunery").version  # which a run folder records
    (facts := folder / f"tunery-{version}.dist-info").mkdir()
    (facts / "METADATA").write_text(f"Metadata-Version: 2.1\nName: tunery\nVersion: {version}\n")
    return folder


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):  # a family is named by a key, but class weights' keys are the user's labels
        for key, item in value.items():
            yield from _strings([key, item] if key != "class_weights" and not str(key).endswith("_label") else [])
    elif isinstance(value, Iterable):
        for item in value:
            yield from _strings(item)


def _location(module: str) -> Path | None:
    spec = None if module in sys.stdlib_module_names or module == "__main__" else find_spec(module)
    if spec is None:
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place) if place else None


def _imported_neighbours(module: str) -> list[str]:
    """The user's other modules that lie beside this one, and that it imports."""
    source, imported = _location(module), set()
    assert source
    for file in source.rglob("*.py") if source.is_dir() else source.parent.glob(f"{module}.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                imported.add(node.module.partition(".")[0])
    others = sorted(imported - set(OWN_PACKAGES))
    return [name for name in others if (place := _location(name)) and place.parent == source.parent]


_packages_by_module = cache(packages_distributions)
