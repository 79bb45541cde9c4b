"""Any source as a table whose every cell is the user's text."""

import csv
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tunery.data import hub, published
from tunery.data.delimited import read_delimited
from tunery.data.files import detect_encoding, format_suffix
from tunery.data.header import lone_name, unique_names
from tunery.data.limits import MAX_CELL_CHARACTERS, MAX_FILE_BYTES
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
    if isinstance(source, str | Path) and _is_file(source) and _path(source).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Give a sample of it.")
    return pd.concat(read_chunks(source, options, expect), ignore_index=True)


def read_chunks(
    source: object, options: ReadOptions, expect: Sequence[str] = (), rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """The same table, in at least one chunk, each of at most `rows` rows and with the same columns."""
    if isinstance(source, str | Path) and _is_file(source):
        chunks = _file_chunks(_path(source), options, expect, rows)
    else:
        parts = source_splits(source)
        chunks = _memory_chunks(parts["train"], expect, rows)
    for chunk in chunks:
        for name, column in chunk.items():
            if column.str.len().max() > MAX_CELL_CHARACTERS:
                raise InputError(f"Column {name!r} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Cut it.")
        yield chunk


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


def _file_chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    suffix = format_suffix(path)
    try:
        if suffix == ".zip":
            raise InputError("It is an archive. Unpack it, and name the file inside.")
        if suffix in (".parquet", ".pq"):
            yield from _parquet_chunks(path, rows)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            yield from read_workbook(path, options, expect, rows)
        else:
            guess = None if options.encoding else detect_encoding(path)
            options = options.model_copy(update={"encoding": options.encoding or guess})
            reader = read_json if suffix in (".json", ".jsonl", ".ndjson") else read_delimited
            for chunk in reader(path, options, expect, rows):
                chunk.attrs["guessed_encoding"] = guess
                yield chunk
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise InputError(f"{path} is not {options.encoding} at {near!r}. Mend it, or pass --encoding.") from None
    except (OSError, UnicodeError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read ({reason}). Check it, or export it again.") from None


def _parquet_chunks(path: Path, rows: int) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        batches = file.iter_batches(rows) if file.metadata.num_rows else [file.read()]
        for batch in batches:
            table = pa.table(batch).flatten()
            yield _as_text(table.to_pandas(integer_object_nulls=True, ignore_metadata=True))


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
