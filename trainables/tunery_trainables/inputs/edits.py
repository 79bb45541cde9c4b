"""Changing an example's texts so that its spans keep pointing at their words."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import NOT_FOUND, Span

WORD = re.compile(r"\w+(?:['’]\w+)*")
_SPARE_SPACE = re.compile(r"\A\s+|(?<!\s)\s+\Z|(?<=\s) +")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


Editor = Callable[[str], Iterable[Edit]]
"""The edits for a text, in order and without overlap."""


def substitution(pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str] = lambda _: "") -> Editor:
    return lambda text: (Edit(*it.span(), new) for it in pattern.finditer(text) if (new := replace(it)) != it[0])


def edited(example: Example, editor: Editor) -> Example:
    """The example with all its texts edited, and without the spare spaces that removals leave."""
    example = _edited(_edited(example, editor), substitution(_SPARE_SPACE))
    return example._replace(spans=tuple(_trimmed(span, example.segments[0]) for span in example.spans))


def first_edited(example: Example, edits: list[Edit]) -> Example:
    """The example with its first text edited, which is the one that has the spans."""
    text, *others = example.segments
    edits = _sparing(example.spans, text, edits)
    spans = tuple(span if span == NOT_FOUND else _moved(span, edits) for span in example.spans)
    own_text = _moved(example.own_text, edits) if example.own_text else None
    return example._replace(segments=(_apply(text, edits), *others), spans=spans, own_text=own_text)


def _edited(example: Example, editor: Editor) -> Example:
    def plain(text: str) -> str:
        return _apply(text, editor(text))

    if example.segments:
        example = first_edited(example, list(editor(example.segments[0])))
    segments = (*example.segments[:1], *map(plain, example.segments[1:]))
    before, after = map(plain, example.context)
    options = tuple(map(plain, example.options))
    return example._replace(segments=segments, options=options, context=(before, after))


def _apply(text: str, edits: Iterable[Edit]) -> str:
    pieces, place = [], 0
    for start, end, new in edits:
        pieces += [text[place:start], new]
        place = end
    return "".join([*pieces, text[place:]])


def _sparing(spans: Iterable[Span], text: str, edits: list[Edit]) -> list[Edit]:
    """Without the edits that would leave nothing of a span: a marked word is kept even if it is a stop word."""
    for span in spans:
        if span != NOT_FOUND and not _apply(text, edits)[slice(*_moved(span, edits))].strip():
            edits = [edit for edit in edits if edit.end <= span[0] or edit.start >= span[1]]
    return edits


def _trimmed(span: Span, text: str) -> Span:
    words = text[slice(*span)]
    return span[1] - len(words.lstrip()), span[0] + len(words.rstrip())


def _moved(span: Span, edits: list[Edit]) -> Span:
    """A span that is replaced in part grows to cover the whole replacement."""
    start, end = span
    for edit in edits:
        growth = len(edit.text) - (edit.end - edit.start)
        if edit.end <= span[0]:
            start, end = start + growth, end + growth
        elif edit.start < span[1]:
            start -= max(0, span[0] - edit.start)
            end += growth + max(0, edit.end - span[1])
    return start, end
