"""Writes that a crash cannot leave half done."""

import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a place for a new file or folder, which takes the path's place once it is whole and on disk."""
    draft, old = (path.with_name(f".{state}-{path.name}") for state in ("new", "old"))
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(draft)
    try:
        yield draft
        for file in [draft] if draft.is_file() else filter(Path.is_file, draft.rglob("*")):
            with file.open("rb+" if os.name == "nt" else "rb") as opened:  # a linked file may be read-only
                os.fsync(opened.fileno())
        if path.is_dir():  # a folder cannot be renamed over another
            remove(old)
            path.rename(old)
        draft.replace(path)
        remove(old)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(data, indent=2, ensure_ascii=False), encoding="utf-8")


def write_array(path: Path, array: np.ndarray) -> None:
    content = io.BytesIO()
    np.save(content, array)  # given a file, NumPy would report a full disk without its cause
    path.write_bytes(content.getvalue())


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def link(source: Path, target: Path) -> None:
    """Copy a file or folder that never changes, without using more disk where hard links exist."""
    if source.is_dir():
        for child in source.iterdir():
            link(child, target / child.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
