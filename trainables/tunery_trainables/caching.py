"""Work on rows that trials, or an ensemble's members, can share."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_caches: list[Any] = []


def shared(results: int) -> Callable[[Function], Function]:
    """Remember a function's latest results, until `forget_rows`."""

    def decorate(function: Function) -> Function:
        _caches.append(lru_cache(maxsize=results)(function))
        return _caches[-1]

    return decorate


def forget_rows() -> None:
    """A model calls this after each chunk, so that neither a long file nor a server's traffic piles up."""
    for cache in _caches:
        cache.cache_clear()
