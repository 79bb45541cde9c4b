"""The one place where rows become examples, in training and in a served model alike."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np

from tunery_trainables.errors import InputError, unknown
from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import mark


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
    matches = [name] * names.count(name) or [other for other in names if name_key(other) == name_key(name)]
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

    def find(self, header: Iterable[Any]) -> dict[str, Any]:
        """The header's own spelling of each input, and of those other columns that it has."""
        names = list(header)
        inputs = {name: require_column(name, names) for name in self.inputs}
        others = {name: find_column(name, names) for name in (*self.slices, *self.extras, self.id) if name}
        return inputs | {name: key for name, key in others.items() if key is not None}

    def examples(self, table: Mapping[str, Sequence[Any]]) -> list[Example]:
        """One example per row, without targets. A DataFrame serves as the table too."""
        cells = {name: _texts(table[key]) for name, key in self.find(table).items()}
        count = len(cells[self.inputs[0]])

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
