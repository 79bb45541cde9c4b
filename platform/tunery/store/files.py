"""Writes that a crash cannot leave half done."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from tunery_trainables.errors import naming_damage

FICLONE = 0x40049409  # Linux's request for a reflink; the fcntl module names it from Python 3.12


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
    with naming_damage(path):
        return json.loads(path.read_bytes())


def tensor_names(path: Path) -> list[str]:
    """Names a file that is missing or cut short. Only the header is read, which must account for the whole size."""
    with naming_damage(path), safe_open(path, "numpy") as tensors:
        return tensors.keys()


def link(source: Path, target: Path) -> None:
    """Give a file or folder a second name within one run, by hard links where they exist."""
    if source.is_dir():
        for child in source.iterdir():
            link(child, target / child.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        copy(source, target)


def copy(source: Path, target: Path) -> None:
    """Copy a file or folder into another run or a cache. Under a hard link, damage to one would reach both."""
    if source.is_dir():
        for child in source.iterdir():
            copy(child, target / child.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if not _reflink(source, target):
        shutil.copyfile(source, target)


def _reflink(source: Path, target: Path) -> bool:
    """On Btrfs, XFS and ZFS, two files can share their blocks until one is written to."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), source.open("rb") as original, target.open("xb") as clone:
            fcntl.ioctl(clone, FICLONE, original.fileno())
            return True
    return False


def make_private(path: Path) -> None:
    """Close a file, or a folder and so all that it holds, to everyone but its owner."""
    path.chmod(path.stat().st_mode & ~0o077)


def job_inputs(run: Path) -> Path:
    """Where a submitted sweep's files lie while it runs: the same at each resume, which compares the models' paths."""
    return run.with_name(f".inputs-{run.name}")
