"""Sizes far above real use. Past them the input is a mistake, and a quick refusal beats a long wait."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tunery_trainables.errors import InputError

MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 50_000_000
MAX_COLUMNS = 20_000  # Excel has 16,384
MAX_CLASSES = 10_000
MAX_FILE_BYTES = 8 * 2**30  # unpacked, of a file that is read whole; prediction streams files of any size
MAX_GROWTH = 100  # text packs to between a third and a tenth
HARMLESS_BYTES = 64 * 2**20  # so little may have grown by any factor
CHUNK_BYTES = 32 * 2**20
CELL_BYTES = 8  # what even an empty cell takes in memory


def unpacked_limit(*files: Path) -> int:
    return max(HARMLESS_BYTES, MAX_GROWTH * sum(file.stat().st_size for file in files))


def memory_limit(*files: Path) -> int:
    """Cells take more room than their text, and Parquet and workbooks store a repeated text once."""
    return 4 * unpacked_limit(*files)


def check_growth(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"It unpacks to over {MAX_GROWTH} times its size. If that is meant, save it as plain CSV.")


def check_whole(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"It is over the limit of {MAX_FILE_BYTES >> 30} GiB unpacked. Give a sample of it.")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"It has over {MAX_COLUMNS:,} columns. Keep those that are needed, with one text a row.")


def take(rows: Iterable[list[str]], count: int) -> Iterator[list[str]]:
    """The next `count` rows, or fewer if they are long."""
    size = 0
    for number, row in enumerate(rows, 1):
        yield row
        size += sum(map(len, row)) + CELL_BYTES * len(row)
        if number == count or size > CHUNK_BYTES:
            return
