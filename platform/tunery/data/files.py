"""Opening a file as text."""

import gzip
from pathlib import Path
from typing import Any

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str = "rt", encoding: str | None = None) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding=encoding)


def detect_encoding(path: Path) -> str:
    with open_file(path, "rb") as file:
        # Zero bytes at the very start mean UTF-16. Later on they are just stray bytes.
        lines = (line.replace(b"\0", b"") if number else line for number, line in enumerate(file))
        telling = next((line for line in lines if not line.isascii() or b"\0" in line), b"")
    return chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
