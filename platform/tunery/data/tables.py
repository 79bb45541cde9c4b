"""Any source as a table whose every cell is the user's text."""

import csv
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tunery.data import hub, published
from tunery.data.delimited import read_delimited
from tunery.data.files import check_size, detect_encoding, format_suffix
from tunery.data.header import lone_name, unique_names
from tunery.data.limits import MAX_CELL_CHARACTERS, check_growth, check_whole, memory_limit
from tunery.data.records import read_json
from tunery.data.settings import ReadOptions, is_hub_name
from tunery.data.workbooks import read_workbook
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.inputs.columns import cell_text

CHUNK_ROWS = 10_000


def read_table(source: object, options: ReadOptions, expect: Sequence[str] = ()) -> pd.DataFrame:
    """A file, a Hub or published name, a DataFrame, a Dataset or a list of texts, read whole.

    `expect` names columns that help to find the header. A lone column without a name takes the lone name.
    """
    if not (isinstance(source, str | Path) and _is_file(source)):
        return pd.concat(read_chunks(source, options, expect), ignore_index=True)
    path, chunks, size = _path(source), [], 0
    with _naming(path):
        check_size(path)
        for chunk in map(_checked, _file_chunks(path, options, expect, CHUNK_ROWS)):
            size += int(chunk.memory_usage(index=False, deep=True).sum())
            check_whole(size)
            check_growth(size, memory_limit(path))
            chunks.append(chunk)
    return pd.concat(chunks, ignore_index=True)


def read_chunks(
    source: object, options: ReadOptions, expect: Sequence[str] = (), rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """The same table, in at least one chunk, each of at most `rows` rows and with the same columns."""
    if isinstance(source, str | Path) and _is_file(source):
        with _naming(_path(source)):
            yield from map(_checked, _file_chunks(_path(source), options, expect, rows))
    else:
        yield from map(_checked, _memory_chunks(source_splits(source)["train"], expect, rows))


def _checked(chunk: pd.DataFrame) -> pd.DataFrame:
    for name, column in chunk.items():
        if column.str.len().max() > MAX_CELL_CHARACTERS:
            raise InputError(f"Column {name!r} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Cut it.")
    return chunk


def source_splits(source: object) -> dict[str, object]:
    """What a source holds, by split. Most hold one table, which is under `train`."""
    if isinstance(source, str | Path) and not _is_file(source):
        name, _, split = str(source).partition(":")
        if name in published.names():
            tables: dict[str, object] = dict(published.task(name).tables())
            if split and split not in tables:
                raise unknown(f"split of {name}", split, tables)
            return {"train": tables[split]} if split else tables
        if not (isinstance(source, str) and is_hub_name(source)):
            raise _no_file(source)
        source = hub.load(source)
    by_split = isinstance(source, dict) and all(isinstance(part, pd.DataFrame) for part in source.values())
    return hub.splits(source) if by_split or hub.is_dataset(source, "DatasetDict") else {"train": source}


def _path(source: str | Path) -> Path:
    return Path(source).expanduser()


def _is_file(source: str | Path) -> bool:
    return _path(source).is_file()


def _no_file(source: str | Path) -> InputError:
    path = _path(source)
    if path.exists():
        return InputError(f"{source} is a {'folder' if path.is_dir() else 'pipe or device'}. Name a file.")
    if str(source) == path.stem:
        return unknown("file or published task", str(source), published.names())
    return InputError(f"There is no file {source}. Check the path.")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Give a flat object per text.") from None
    except (OSError, UnicodeError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read ({reason}). Check it, or export it again.") from None


def _file_chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    suffix = format_suffix(path)
    if suffix == ".zip":
        raise InputError("It is an archive. Unpack it, and name the file inside.")
    if suffix in (".parquet", ".pq"):
        return _parquet_chunks(path, rows)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return read_workbook(path, options, expect, rows)
    return _text_chunks(path, options, expect, rows)


def _text_chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    guess = None if options.encoding else detect_encoding(path)
    options = options.model_copy(update={"encoding": options.encoding or guess})
    reader = read_json if format_suffix(path) in (".json", ".jsonl", ".ndjson") else read_delimited
    try:
        for chunk in reader(path, options, expect, rows):
            chunk.attrs["guessed_encoding"] = guess
            yield chunk
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise InputError(f"It is not {options.encoding} at {near!r}. Mend it, or pass --encoding.") from None


def _parquet_chunks(path: Path, rows: int) -> Iterator[pd.DataFrame]:
    from tunery.data.parquet import read_parquet  # slow to import

    for table in read_parquet(path, rows):
        yield _as_text(table.flatten().to_pandas(integer_object_nulls=True, ignore_metadata=True))


def _memory_chunks(source: object, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    if hub.is_dataset(source):
        return map(_as_text, hub.frames(source, rows))
    if not isinstance(source, pd.DataFrame | pd.Series | list | tuple | dict):
        raise InputError(f"Cannot read a {type(source).__name__}. Give a path, a DataFrame or a Dataset.")
    frame = pd.DataFrame(source)
    if not isinstance(source, pd.DataFrame) and list(frame.columns) in ([0], []):
        frame = frame.reindex(columns=[0]).set_axis([lone_name(expect)], axis=1)
    return (_as_text(frame.iloc[start : start + rows]) for start in range(0, max(len(frame), 1), rows))


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    def texts(column: pd.Series) -> object:
        if isinstance(column.dtype, pd.StringDtype):
            return column.fillna("").array
        # A float32 keeps its short spelling only as long as it is not widened.
        return list(map(cell_text, column.to_numpy() if column.dtype == "float32" else column.tolist()))

    columns = [texts(column) for _, column in frame.items()]
    return pd.DataFrame(dict(zip(unique_names(frame.columns), columns, strict=True)), dtype="str")
