"""Labelled text in; out comes the best model that a time budget can buy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tunery.errors import InputError, PromotionRefused, RunFailed

if TYPE_CHECKING:
    from tunery.combining import ensemble
    from tunery.compression.command import compress
    from tunery.exporting import export
    from tunery.launch import run
    from tunery.models import evaluate, load
    from tunery.results import Run
    from tunery.tracking.promotion import rollback

__all__ = [
    "InputError",
    "PromotionRefused",
    "Run",
    "RunFailed",
    "compress",
    "ensemble",
    "evaluate",
    "export",
    "load",
    "rollback",
    "run",
]

# Imported on first use, so that `tunery --help` is instant and loading a model brings no search code.
_HOMES = {
    "Run": "results",
    "compress": "compression.command",
    "ensemble": "combining",
    "evaluate": "models",
    "export": "exporting",
    "load": "models",
    "rollback": "tracking.promotion",
    "run": "launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tunery' has no attribute {name!r}")
    return getattr(import_module(f"tunery.{_HOMES[name]}"), name)
