"""What tunery raises. The command line turns each into one line and an exit code."""

from tunery_trainables.errors import InputError

__all__ = ["InputError", "PromotionRefused", "RunFailed"]


class RunFailed(RuntimeError):
    """The input was fine, but no model came of it."""


class PromotionRefused(RuntimeError):
    """The challenger was not shown to be good enough."""
