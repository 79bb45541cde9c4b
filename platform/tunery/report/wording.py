"""How figures, settings and users' texts are written on the page."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tunery.selection.metrics import LIMIT

MISSING = "–"
LONGEST_EXCERPT = 400


class Piece(NamedTuple):
    text: str
    marked: bool = False


def score(value: float | None) -> str:
    return MISSING if value is None or not abs(value) < LIMIT else f"{value:,.3f}"


def percent(share: float) -> str:
    return f"{share:.1%}"


def setting(value: Any) -> str:
    if isinstance(value, dict):
        # Isolates keep a right-to-left class name from swapping places with its neighbours.
        shown = [f"\u2068{clip(key, 60)}\u2069: {setting(each)}" for key, each in list(value.items())[:4]]
        return ", ".join(shown + ["…"] * (len(value) > len(shown)))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3g}" if isinstance(value, float) else clip(str(value), 60)


def clip(text: str, longest: int = LONGEST_EXCERPT) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def excerpt(text: str, spans: Sequence[tuple[int, int]] = (), longest: int = LONGEST_EXCERPT) -> list[Piece]:
    """The start of a text, or the part around its first span, cut where the spans begin and end."""
    found = [(start, end) for start, end in spans if start < end]
    first = max(0, min(min(found)[0] - longest // 2, len(text) - longest)) if found else 0
    last = min(len(text), first + longest)
    cuts = sorted({first, last, *(edge for span in found for edge in span if first < edge < last)})
    pieces = [
        Piece(text[left:right], any(start <= left < end for start, end in found)) for left, right in pairwise(cuts)
    ]
    return [Piece("…")] * (first > 0) + pieces + [Piece("…")] * (last < len(text))
