"""Files of any size, carried by a job as `py_modules`: one archive, cut into pieces that Ray accepts."""

import json
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PACKAGE = "tunery_archive"  # a namespace package, so that the job finds every piece under one name
NOTE = "note.json"
PIECE_BYTES = 80 * 2**20  # the Jobs API takes 100 MiB in one request


def pack(files: Mapping[str, Path], note: Mapping[str, Any], scratch: Path) -> list[Path]:
    """The folders to upload. `files` are given by their names in the archive; the note may hold secrets."""
    folders: list[Path] = []

    def add(name: str, content: bytes) -> None:
        folders.append(scratch / name / PACKAGE)
        folders[-1].mkdir(parents=True)
        (folders[-1] / name).write_bytes(content)

    with tempfile.TemporaryFile(dir=scratch) as whole:
        with tarfile.open(fileobj=whole, mode="w", dereference=True) as tar:  # the Hub's cache is all links
            for name, path in files.items():
                tar.add(path, name)
        whole.seek(0)
        while piece := whole.read(PIECE_BYTES):
            add(f"{len(folders):05d}.piece", piece)
    add(NOTE, json.dumps(note).encode())
    return folders


def take_note() -> dict[str, Any]:
    """Read once, and removed from the head's disk."""
    (file,) = _delivered(NOTE)
    note = json.loads(file.read_bytes())
    file.unlink()
    return note


def unpack(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as whole:
        for piece in _delivered("*.piece"):
            with piece.open("rb") as content:
                shutil.copyfileobj(content, whole)
        whole.seek(0)
        with tarfile.open(fileobj=whole) as tar:
            tar.extractall(folder, filter="data")


def _delivered(pattern: str) -> list[Path]:
    spec = find_spec(PACKAGE)
    assert spec and spec.submodule_search_locations
    found = {file.name: file for folder in spec.submodule_search_locations for file in Path(folder).glob(pattern)}
    return [found[name] for name in sorted(found)]
