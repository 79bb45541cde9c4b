"""Any source as a table whose every cell is the user's text."""

import csv
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tunery.data import folders, hub, published
from tunery.data.class_names import with_class_names
from tunery.data.delimited import read_delimited
from tunery.data.fasttext import is_fasttext, read_fasttext
from tunery.data.files import check_size, detect_encoding, format_suffix, open_file
from tunery.data.header import chunked, column_number, lone_name, unique_names
from tunery.data.limits import MAX_CELL_CHARACTERS, check_columns, check_growth, check_whole, memory_limit
from tunery.data.rasa import read_rasa
from tunery.data.records import read_json
from tunery.data.settings import (
    ARROW_SUFFIXES,
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    YAML_SUFFIXES,
    ReadOptions,
    is_hub_name,
)
from tunery.data.split_names import COLUMN
from tunery.data.workbooks import read_workbook
from tunery_trainables.errors import InputError, unknown
from tunery_trainables.inputs.columns import cell_text, find_column, name_key

CHUNK_ROWS = 10_000


def read_table(source: object, options: ReadOptions, expect: Sequence[str] = ()) -> pd.DataFrame:
    """A file, a folder, a Hub or published name, a DataFrame, a Dataset or a list of texts, read whole.

    `expect` names columns that help to find the header. A lone column without a name takes the lone name.
    """
    if not (isinstance(source, str | Path) and is_local(source)):
        return pd.concat(read_chunks(source, options, expect), ignore_index=True)
    path, chunks, size = _path(source), [], 0
    with _naming(path):
        files = folders.files_in(path) if path.is_dir() else [path]
        check_size(*files)
        allowed = memory_limit(*files)
        for chunk in map(_checked, _chunks(path, options, expect, CHUNK_ROWS)):
            size += int(chunk.memory_usage(index=False, deep=True).sum())
            check_whole(size)
            check_growth(size, allowed)
            chunks.append(chunk)
    return pd.concat(chunks, ignore_index=True)


def read_chunks(
    source: object, options: ReadOptions, expect: Sequence[str] = (), rows: int = CHUNK_ROWS
) -> Iterator[pd.DataFrame]:
    """The same table, in at least one chunk, each of at most `rows` rows and with the same columns."""
    if isinstance(source, str | Path) and is_local(source):
        with _naming(_path(source)):
            yield from map(_checked, _chunks(_path(source), options, expect, rows))
    else:
        yield from map(_checked, _memory_chunks(source_splits(source)["train"], expect, rows))


def _checked(chunk: pd.DataFrame) -> pd.DataFrame:
    for name, column in chunk.items():
        if column.str.len().max() > MAX_CELL_CHARACTERS:
            raise InputError(f"Column {name!r} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Cut it.")
    return chunk


def source_splits(source: object) -> dict[str, object]:
    """What a source holds, by split. Most hold one table, which is under `train`."""
    if isinstance(source, str | Path) and not is_local(source):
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


def is_local(source: str | Path) -> bool:
    """A file or a folder. A published task wins over a folder of its name, which may hold its run."""
    return _path(source).is_file() or (_path(source).is_dir() and not published.named(str(source)))


def _no_file(source: str | Path) -> InputError:
    path = _path(source)
    if path.exists():
        return InputError(f"{source} is a pipe or device. Name a file.")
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


def _chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    if not path.is_dir():
        return _file_chunks(path, options, expect, rows)
    members, are_tables = folders.contents(path)
    if are_tables:
        return _part_chunks(members, options, expect, rows)
    texts = ([_whole_text(member.path, options), *member.cells.values()] for member in members)
    return chunked(texts, unique_names([lone_name(expect), *members[0].cells]), rows)


def _whole_text(path: Path, options: ReadOptions) -> str:
    with _naming(Path(path.parent.name, path.name)):
        with open_file(path, encoding=options.encoding or detect_encoding(path)) as file:
            text = file.read(MAX_CELL_CHARACTERS + 1)
        if "\0" in text[:1000]:
            raise InputError("It is not a text file. Save it as one, or move it away.")
    return text.strip()


def _part_chunks(
    parts: list[folders.Member], options: ReadOptions, expect: Sequence[str], rows: int
) -> Iterator[pd.DataFrame]:
    def chunks(part: folders.Member, rows: int) -> Iterator[pd.DataFrame]:
        with _naming(Path(part.path.name)):
            for chunk in _file_chunks(part.path, options, expect, rows):
                yield chunk.assign(**{name: cell for name, cell in part.cells.items() if not find_column(name, chunk)})

    # Spark writes no header unless it is told to, and a part of a few rows is too small to tell by.
    largest = max(parts, key=lambda part: part.path.stat().st_size)
    if all(map(column_number, next(chunks(largest, 1)).columns.difference(list(largest.cells)))):
        options = options.model_copy(update={"header": False})
    # Test rows may lack their label, and a part in JSON lacks any key that is null throughout.
    names: dict[str, str] = {}
    shapes: dict[str | None, set[str]] = {}
    for part in parts:
        own = {name_key(name): name for name in next(chunks(part, 1))}
        is_odd = shapes.setdefault(part.cells.get(COLUMN), set(own)) != set(own)
        if is_odd and format_suffix(part.path) not in JSON_SUFFIXES:
            raise InputError(f"{part.path.name} has other columns than the files before it. Name one file.")
        names |= {key: name for key, name in own.items() if key not in names}
        check_columns(len(names))
    for part in parts:
        for chunk in chunks(part, rows):
            chunk = chunk.rename(columns={name: names[name_key(name)] for name in chunk})
            yield chunk.reindex(columns=list(names.values()), fill_value="").astype("str")


def _file_chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    suffix = format_suffix(path)
    if suffix == ".zip":
        raise InputError("It is an archive. Unpack it, and name the file inside.")
    if suffix in PARQUET_SUFFIXES + ARROW_SUFFIXES:
        return _arrow_chunks(path, options, rows)
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(path, options, expect, rows)
    return _text_chunks(path, options, expect, rows)


def _text_chunks(path: Path, options: ReadOptions, expect: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
    guess = None if options.encoding else detect_encoding(path)
    options = options.model_copy(update={"encoding": options.encoding or guess})
    try:
        for chunk in _text_reader(path, options, expect)(path, options, expect, rows):
            chunk.attrs["guessed_encoding"] = guess
            yield chunk
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise InputError(f"It is not {options.encoding} at {near!r}. Mend it, or pass --encoding.") from None


def _text_reader(path: Path, options: ReadOptions, expect: Sequence[str]) -> Callable[..., Iterator[pd.DataFrame]]:
    if format_suffix(path) in JSON_SUFFIXES:
        return read_json
    if format_suffix(path) in YAML_SUFFIXES:
        return read_rasa
    return read_fasttext if is_fasttext(path, options, expect) else read_delimited


def _arrow_chunks(path: Path, options: ReadOptions, rows: int) -> Iterator[pd.DataFrame]:
    from tunery.data.feather import read_feather  # slow to import
    from tunery.data.parquet import read_parquet

    reader = read_parquet if format_suffix(path) in PARQUET_SUFFIXES else read_feather
    for table in reader(path, rows):
        frame = table.flatten().to_pandas(integer_object_nulls=True, ignore_metadata=True)
        yield _as_text(frame if options.literal_labels else with_class_names(frame, table.schema))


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
