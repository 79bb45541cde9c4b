"""The types of what users pass to the API."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, TypedDict

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    from tunery_trainables.model import Model


class ReadKeys(TypedDict, total=False):
    """How to read a file, as keywords. `ReadOptions` explains and checks them."""

    delimiter: str | None
    encoding: str | None
    header: bool | None
    quotes: bool | None
    sheet: str | None
    decimal: Literal[".", ","] | None


class HasPath(Protocol):
    """A `Run`, for the modules that it is built on."""

    @property
    def path(self) -> Path: ...


TableSource: TypeAlias = (
    "str | Path | DataFrame | Dataset | DatasetDict | Sequence[object] | Mapping[str, Sequence[object]]"
)
"""A file, a Hub or published name, or rows in memory."""

ModelSource: TypeAlias = "str | Path | Model | HasPath"
"""A model, a run, or what `load` takes."""
