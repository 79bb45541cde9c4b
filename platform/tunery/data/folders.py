"""What the files of a folder are: a text each in a folder per class, or the parts of one table."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tunery.data.files import format_suffix
from tunery.data.settings import TABLE_SUFFIXES
from tunery.data.split_names import COLUMN, UNLABELLED, split_of
from tunery_trainables.errors import InputError

MAX_FILES = 2_000_000
_HIDDEN = re.compile(r"\..*|_(success|metadata|common_metadata|temporary|delta_log|_macosx|started_.*|committed_.*)")
_NO_DATA = re.compile(r"(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini|dataset_(infos?|dict)\.json")
_STATE = "state.json"  # in which `save_to_disk` lists its files, beside which there may be caches
_PART = re.compile(r"part-(\w-)?\d{5}.*")
_NULL = "__HIVE_DEFAULT_PARTITION__"


class Member(NamedTuple):
    """A file, and the cells that its place in the folder gives to each of its rows."""

    path: Path
    cells: dict[str, str]


class Contents(NamedTuple):
    members: list[Member]
    are_tables: bool


def files_in(folder: Path) -> list[Path]:
    """The files that may hold rows, in an order that is the same on every machine."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_fail):
        folders[:] = [name for name in folders if not _HIDDEN.fullmatch(name.lower())]
        if linked := next((name for name in folders if Path(parent, name).is_symlink()), None):
            raise InputError(f"Its folder {linked!r} is a link, which is not followed. Put a copy in its place.")
        kept = [name for name in names if not _HIDDEN.fullmatch(name.lower()) and not _NO_DATA.fullmatch(name.lower())]
        files += filter(Path.is_file, (Path(parent, name) for name in _listed(Path(parent), kept)))
        if len(files) > MAX_FILES:
            raise InputError(f"It holds over {MAX_FILES:,} files. Put their rows into one file.")
    return sorted(files, key=lambda file: file.parts)


def _fail(error: OSError) -> None:
    raise error


def _listed(folder: Path, names: list[str]) -> list[str]:
    if _STATE not in names:
        return names
    try:
        with (folder / _STATE).open("rb") as file:
            listed = [str(entry["filename"]) for entry in json.loads(file.read(2**24))["_data_files"]]
    except (ValueError, KeyError, TypeError):
        return names
    if missing := [name for name in listed if name not in names]:
        raise InputError(f"Its {_STATE} lists {missing[0]}, which is missing. Save the data set again.")
    return listed


def contents(folder: Path) -> Contents:
    files = [file.relative_to(folder) for file in files_in(folder)]
    tables = [file for file in files if _is_table(file)]
    texts = [file for file in files if not _is_table(file)]
    if all(len(file.parts) == 1 and split_of(file.name) for file in texts):  # as fastText's train.txt and test.txt
        tables, texts = files, []
    tops = {file.parts[0] for file in files if len(file.parts) > 1}
    # A class may be called `train` too, but then its siblings are no splits.
    by_split = bool(tops) and all(map(split_of, tops))
    if tables and not any(len(file.parts) > 1 + by_split for file in texts):
        return Contents(_parts(folder, tables, by_split), are_tables=True)
    if not texts:
        raise InputError("It is an empty folder. Name a file, or a folder with a folder of texts for each class.")
    return Contents(_texts(folder, files, by_split), are_tables=False)


def _is_table(file: Path) -> bool:
    return format_suffix(file) in TABLE_SUFFIXES or bool(_PART.fullmatch(file.name.lower()))


def _parts(folder: Path, files: list[Path], by_split: bool) -> list[Member]:
    members = []
    for file in files:
        # Spark keeps a column that it partitions by in the names of folders.
        pairs = (name.partition("=") for name in file.parts[:-1] if "=" in name)
        cells = {unquote(key): unquote(value).replace(_NULL, "") for key, _, value in pairs}
        if split := split_of(file.parts[0] if by_split and "=" not in file.parts[0] else file.name):
            cells[COLUMN] = split
        if (folder / file).stat().st_size:  # an empty partition leaves an empty file
            members.append(Member(folder / file, cells))
    if not members:
        raise InputError("Its files are empty. Export the rows again.")
    strays = [member.path.name for member in members if COLUMN not in member.cells]
    if 0 < len(strays) < len(members):
        raise InputError(
            f"It holds splits, and also {strays[0]}, which names none. Move that away, or name a file for each split."
        )
    return members


def _texts(folder: Path, files: list[Path], by_split: bool) -> list[Member]:
    """Files that lie beside the folders of classes are notes and lists, and no texts."""
    splits = defaultdict(list)
    for file in files:
        if len(file.parts) > by_split:
            splits[file.parts[0] if by_split else ""].append(file)
    members = []
    for split, own in splits.items():
        cells = {COLUMN: split} if by_split else {}
        for file in [file for file in own if len(file.parts) > 1 + by_split] or own:
            name = file.parts[by_split] if len(file.parts) > 1 + by_split else ""
            label = "" if by_split and split_of(name) == UNLABELLED else name
            members.append(Member(folder / file, {"file": file.as_posix(), "label": label, **cells}))
    return members
