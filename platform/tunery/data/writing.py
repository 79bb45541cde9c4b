"""Writing tables that people will open in a spreadsheet."""

import csv
import io
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from tunery.data.files import format_suffix, open_file
from tunery_trainables.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"\s*([-+]?[\d.,]+([eE][-+]?\d+)?%?|[-+]+|[=@])\s*")


def write_csv(chunks: Iterable[pd.DataFrame], out: Path | None) -> None:
    """Stream the chunks to a file or to standard output. A would-be formula gets a leading apostrophe."""
    suffix = format_suffix(out) if out else ""
    if suffix.startswith((".xls", ".json", ".parquet", ".ods")):
        raise InputError(f"Predictions are written as CSV or TSV, not {suffix}. End --out with .csv or .tsv.")
    with output(out) as file:
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
        for number, chunk in enumerate(chunks):
            if number == 0:
                writer.writerow(_as_text(str(name)) for name in chunk.columns)
            writer.writerows(zip(*(_cells(column) for _, column in chunk.items()), strict=True))


def _cells(column: pd.Series) -> list[str]:
    texts = column.astype("str").fillna("").tolist()
    return texts if pd.api.types.is_numeric_dtype(column) else list(map(_as_text, texts))


def _as_text(cell: str) -> str:
    if "\r" in cell:  # the csv module would not quote a lone carriage return, which then ends the row
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + cell if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def protect(sources: Iterable[Path], out: Path | None) -> None:
    """Refuse an output that is one of these files or lies in one of these folders, by any name or link."""
    for source in filter(Path.exists, sources):
        if out is None:
            if _is_standard_output(source):  # with `>>`, each row written would be read again, without end
                raise InputError(f"Standard output goes to {source}, which is being read. Send it to another file.")
        elif source.is_dir():
            if _lies_in(source, out):
                raise InputError(f"{out} would be a part of {source}, which is being read. Choose another --out.")
        elif _is_same(source, out):
            raise InputError(f"Writing {out} would replace {source}, which is being read. Choose another --out.")


def _is_same(file: Path, out: Path) -> bool:
    target = Path(os.path.realpath(out))  # as it will be once missing folders are made
    return target.exists() and file.exists() and file.samefile(target)


def _lies_in(folder: Path, out: Path) -> bool:
    is_inside = any(_is_same(folder, parent) for parent in Path(os.path.realpath(out)).parents)
    return is_inside or any(_is_same(file, out) for file in folder.rglob("*"))


def _is_standard_output(file: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(sys.stdout.fileno()), file.stat())
    except OSError:  # a notebook's output is no file
        return False


@contextmanager
def output(out: Path | None) -> Iterator[TextIO]:
    """A text file that replaces `out` only once it is complete."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack the texts' characters
        yield sys.stdout
        return
    is_stream = out.is_char_device() or out.is_fifo()
    target = out if is_stream else out.resolve()
    draft = target if is_stream else target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        if target.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        file = open_file(draft, "wt", "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {out} ({error.strerror}). Choose another --out.") from None
    try:
        with file:
            yield file
        if not is_stream:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
