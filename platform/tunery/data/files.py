"""Opening a file as text."""

import gzip
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet

from tunery.data.limits import MAX_LINE_CHARACTERS, check_growth, check_whole, unpacked_limit
from tunery_trainables.errors import InputError

BLOCK = 2**20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_EVIDENCE = 2**16  # the most bytes that an encoding is judged on


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str = "rt", encoding: str | None = None) -> Any:
    opener: Any = gzip.open if _is_gzipped(path) else open
    return opener(path, mode, encoding=encoding)


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_size(*files: Path) -> None:
    """Refuse files that are too large to read whole. A gzip's own note of its size wraps at 4 GiB, so it is counted."""
    check_whole(sum(path.stat().st_size for path in files))
    size, allowed = 0, unpacked_limit(*files)
    for path in filter(_is_gzipped, files):
        with gzip.open(path) as file:
            while block := file.read(BLOCK):
                size += len(block)
                check_whole(size)
                check_growth(size, allowed)


def read_lines(file: IO[str]) -> Iterator[str]:
    """Iterating over the file itself would hold a line of any length."""
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"Line {number} has over {MAX_LINE_CHARACTERS:,} characters. Put each row on its own.")
        yield line


def detect_encoding(path: Path) -> str:
    with open_file(path, "rb") as file:
        # Zero bytes at the very start mean UTF-16. Later on they are just stray bytes.
        telling = file.readline(_EVIDENCE)
        if b"\0" not in telling:
            file.seek(0)
            telling = _first_line_beyond_ascii(file).replace(b"\0", b"")
    return chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _first_line_beyond_ascii(file: IO[bytes]) -> bytes:
    unbroken = 0
    while unbroken <= MAX_LINE_CHARACTERS and (block := file.read(BLOCK)):
        if not block.isascii() and (found := re.search(rb"[\x80-\xff]", block)):
            start = max(block.rfind(b"\n", 0, found.start()) + 1, found.start() - _EVIDENCE // 2)
            line, end, _ = (block[start:] + file.read(_EVIDENCE))[:_EVIDENCE].partition(b"\n")
            return line + end
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
    return b""
