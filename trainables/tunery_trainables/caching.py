"""Work on rows that trials, or an ensemble's members, can share."""

from collections.abc import Callable, Hashable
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


class ArrayCache:
    """A cache of the arrays that were used last, up to `room` bytes of them, until `forget_rows`."""

    def __init__(self, room: float) -> None:
        self.room = room
        self.arrays: dict[Hashable, Any] = {}
        _caches.append(self)

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        kept = dict(self.arrays)  # a copy, since a server predicts in several threads
        array = kept[key] = kept.pop(key) if key in kept else compute()
        while sum(it.nbytes for it in kept.values()) > self.room:
            del kept[next(iter(kept))]
        self.arrays = kept
        return array

    def cache_clear(self) -> None:
        self.arrays = {}


FIXED_VECTORS = ArrayCache(room=400e6)  # what frozen layers make of rows


def forget_rows() -> None:
    """A model calls this after each chunk, so that neither a long file nor a server's traffic piles up."""
    for cache in _caches:
        cache.cache_clear()
