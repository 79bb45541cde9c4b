"""Opening a file as text."""

import gzip
from pathlib import Path
from typing import Any

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str = "rt", encoding: str | None = None) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding=encoding)


def detect_encoding(path: Path) -> str:
    with open_file(path, "rb") as file:
        blocks = iter(lambda: file.read(2**16) + file.readline(2**16), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="cp1252")
    return found["encoding"] or "utf-8"
