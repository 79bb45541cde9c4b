"""The one place where rows become examples, in training and in a served model alike."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np

from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import Example

Span = tuple[int, int]
NOT_FOUND: Span = (0, 0)

_BLANK = re.compile(r"_{3,}")
_WORD = re.compile(r"\w+")
_ENDINGS = ("s", "es", "d", "ed", "ing", "r", "er", "st", "est", "ly", "n", "en")
_IRREGULAR = {
    base: forms
    for base, *forms in (
        entry.split("/")
        for entry in """
        arise/arose bad/worse/worst be/am/is/are/was/were/been bear/bore/born become/became begin/began/begun
        bend/bent bind/bound bite/bit blow/blew break/broke/broken bring/brought build/built buy/bought
        catch/caught child/children choose/chose/chosen come/came deal/dealt die/dying dig/dug do/did/done
        draw/drew drink/drank/drunk drive/drove eat/ate fall/fell far/further/farther feed/fed feel/felt
        fight/fought find/found flee/fled fly/flew/flown foot/feet forbid/forbade forget/forgot/forgotten
        freeze/froze/frozen get/got/gotten give/gave go/went/gone good/better/best grow/grew half/halves
        hang/hung have/has/had hide/hid/hidden hold/held keep/kept know/knew lay/laid lead/led leave/left
        lend/lent lie/lay/lain/lying life/lives light/lit little/less/least lose/lost make/made man/men
        many/more/most mean/meant meet/met mouse/mice much/more/most pay/paid person/people ride/rode/ridden
        ring/rang/rung rise/rose run/ran say/said see/saw seek/sought sell/sold send/sent shake/shook
        shoot/shot shrink/shrank/shrunk sing/sang/sung sink/sank/sunk sit/sat sleep/slept slide/slid
        speak/spoke/spoken spend/spent stand/stood steal/stole/stolen stick/stuck strike/struck swim/swam
        take/took teach/taught tear/tore/torn tell/told think/thought throw/threw tooth/teeth wake/woke
        wear/wore/worn well/better/best wife/wives win/won withdraw/withdrew woman/women write/wrote/written
        """.split()  # noqa: SIM905
    )
}


def cell_text(value: Any) -> str:
    """A cell as a person would type it: nothing for a missing value, and 1 for 1.0."""
    if isinstance(value, str):  # a text that was cut inside an emoji holds a half that no encoding can write
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | np.ndarray):  # labelling tools wrap a single label in a list
        items = [cell_text(item) for item in value]
        return json.dumps(items, ensure_ascii=False) if len(items) > 1 else "".join(items)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def name_key(name: object) -> str:
    """What is left of a column's name when case, spaces and underscores do not count."""
    return "".join(str(name).casefold().replace("_", " ").split())


def find_column(name: str, header: Iterable[Any]) -> Any:
    """The header's own spelling of a name, or None."""
    names = list(header)
    if name in names:
        return name
    matches = [candidate for candidate in names if name_key(candidate) == name_key(name)]
    if len(matches) > 1:
        raise InputError(f"The columns {matches[0]!r} and {matches[1]!r} both match {name!r}. Rename one.")
    return matches[0] if matches else None


def require_column(name: str, header: Iterable[Any]) -> Any:
    names = list(header)
    found = find_column(name, names)
    if found is None:
        raise unknown("column", name, names)
    return found


@dataclass(frozen=True)
class Columns:
    """The columns that a model reads. Slices, extras and the id are used where a table has them."""

    text: tuple[str, ...] = ()
    pair: str | None = None
    options: tuple[str, ...] = ()
    spans: tuple[str, ...] = ()
    before: str | None = None
    after: str | None = None
    slices: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {role: list(it) if isinstance(it, tuple) else it for role, it in asdict(self).items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        roles: dict[str, Any] = {role: tuple(it) if isinstance(it, list) else it for role, it in data.items()}
        return cls(**roles)

    @property
    def inputs(self) -> list[str]:
        """The columns that prediction needs."""
        names = (*self.text, self.pair, *self.options, *self.spans, self.before, self.after)
        return list(dict.fromkeys(name for name in names if name))

    def examples(self, table: Mapping[str, Sequence[Any]]) -> list[Example]:
        """One example per row, without targets. A DataFrame serves as the table too."""
        cells = {name: _texts(table[require_column(name, table)]) for name in self.inputs}
        count = len(cells[self.inputs[0]])
        for name in filter(None, (*self.slices, *self.extras, self.id)):
            if (found := find_column(name, table)) is not None:
                cells[name] = _texts(table[found])

        def rows(columns: Sequence[Iterable[Any]]) -> Iterable[Any]:
            return zip(*columns, strict=True) if columns else repeat((), count)

        def named(names: Sequence[str]) -> Iterable[Any]:
            return rows([[(name, value) for value in cells[name]] for name in names if name in cells])

        segments = [cells[name] for name in self.text]
        if len(segments) > 1:
            segments = [["\n".join(filter(None, parts)) for parts in rows(segments)]]
        spans = rows([])
        if self.spans:
            marked = list(map(mark, segments[0], rows([cells[name] for name in self.spans])))
            segments, spans = [[text for text, _ in marked]], [found for _, found in marked]
        if self.pair:
            segments.append(cells[self.pair])
        context: Iterable[Any] = repeat(("", ""))
        if self.before or self.after:
            context = rows([cells[name] if name else [""] * count for name in (self.before, self.after)])
        ids = cells[self.id] if self.id in cells else map(str, range(1, count + 1))
        options = rows([cells[name] for name in self.options])
        fields = (options, spans, context, named(self.slices), named(self.extras))
        return list(map(Example, ids, rows(segments), repeat(None), repeat(0), *fields))


def _texts(column: Any) -> list[str]:
    values = column.tolist() if hasattr(column, "tolist") else column  # far quicker than iterating a Series
    # Some systems store an accent apart from its letter.
    return [unicodedata.normalize("NFC", cell_text(value).strip()) for value in values]


def mark(text: str, phrases: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """Fill the text's blanks with the first phrases, and find the others in it."""
    spans: list[Span] = []
    for phrase in phrases:
        if blank := _BLANK.search(text, spans[-1][1] if spans else 0):
            text = text[: blank.start()] + phrase + text[blank.end() :]
            spans.append((blank.start(), blank.start() + len(phrase)))
    for phrase in phrases[len(spans) :]:
        spans.append(next((span for span in _occurrences(phrase, text) if span not in spans), NOT_FOUND))
    return text, tuple(span if span[0] < span[1] else NOT_FOUND for span in spans)


def _occurrences(phrase: str, text: str) -> Iterable[Span]:
    """Where a phrase stands in a text: as written, then inflected, then in a script without spaces."""
    wanted = _WORD.findall(phrase.casefold())
    words = list(_WORD.finditer(text))
    for forms in ([{word} for word in wanted], [_inflections(word) for word in wanted]):
        for first in range(len(words) - len(wanted) + 1 if wanted else 0):
            run = words[first : first + len(wanted)]
            if all(word[0].casefold() in allowed for word, allowed in zip(run, forms, strict=True)):
                yield run[0].start(), run[-1].end()
    if phrase and not re.search("[A-Za-z0-9]", phrase):
        yield from (match.span() for match in re.finditer(re.escape(phrase), text))


def _inflections(word: str) -> set[str]:
    """The English forms of a base word, with some that no one writes."""
    forms = {word, *_IRREGULAR.get(word, ())}
    for ending in _ENDINGS:
        if ending[0] in "ei":
            forms |= {word + ending, word + word[-1] + ending, word.removesuffix("e") + ending}
        elif ending in ("s", "ly") or word.endswith(("e", "w")):
            forms.add(word + ending)
        if word.endswith("y"):
            forms.add(word[:-1] + "i" + ending)
    return forms
