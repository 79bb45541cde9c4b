"""Labelled text in; out comes the best model that a time budget can buy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tunery.common.errors import InputError, PromotionRefused, RunFailed

if TYPE_CHECKING:
    from tunery.api.combining import ensemble
    from tunery.api.compressing import compress
    from tunery.api.exporting import export
    from tunery.api.launch import run
    from tunery.api.models import evaluate, load
    from tunery.api.results import Run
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
    "Run": "api.results",
    "compress": "api.compressing",
    "ensemble": "api.combining",
    "evaluate": "api.models",
    "export": "api.exporting",
    "load": "api.models",
    "rollback": "tracking.promotion",
    "run": "api.launch",
}


if not TYPE_CHECKING:  # so that a type checker still refuses an unknown name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tunery' has no attribute {name!r}")
        return getattr(import_module(f"tunery.{_HOMES[name]}"), name)
