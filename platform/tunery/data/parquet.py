"""Parquet files, in batches of a bounded size however well they are packed."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tunery.data.limits import CELL_BYTES, CHUNK_BYTES, MAX_LINE_CHARACTERS, check_columns, check_growth, unpacked_limit
from tunery_trainables.errors import InputError


def read_parquet(path: Path, rows: int) -> Iterator[pa.Table]:
    with _open(path) as file:
        check_columns(file.metadata.num_columns)
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        for group in range(file.num_row_groups):
            if file.metadata.row_group(group).num_rows:
                fitting = max(1, CHUNK_BYTES // _row_bytes(path, file, group))
                yield from map(pa.table, file.iter_batches(min(rows, fitting), [group]))


def _open(path: Path, **options: object) -> pq.ParquetFile:
    return pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False, **options)


def _row_bytes(path: Path, file: pq.ParquetFile, group: int) -> int:
    """What a row of this group takes in memory, if each of its dictionaries gives its longest entry."""
    facts = file.metadata.row_group(group)
    columns = list(map(facts.column, range(facts.num_columns)))
    stored = sum(column.total_uncompressed_size for column in columns)
    check_growth(stored, unpacked_limit(path))
    cells = sum(column.num_values for column in columns)
    if CELL_BYTES * cells > MAX_LINE_CHARACTERS * facts.num_rows:
        raise InputError("Its rows hold lists of millions of values. Leave those columns out.")
    texts = [it.path_in_schema for it in columns if it.physical_type == "BYTE_ARRAY" and it.has_dictionary_page]
    with _open(path, metadata=file.metadata, read_dictionary=texts) as coded:
        first = next(coded.iter_batches(1, [group]))  # it comes with the whole dictionaries
    return 1 + (stored + CELL_BYTES * cells) // facts.num_rows + sum(map(longest_entry, first.columns))


def longest_entry(column: pa.Array) -> int:
    """The most bytes that a cell may take from a dictionary."""
    if isinstance(column, pa.DictionaryArray):
        if pa.types.is_primitive(column.dictionary.type):
            return 0
        return pc.max(pc.binary_length(column.dictionary)).as_py() or 0
    if isinstance(column, pa.StructArray):
        return sum(map(longest_entry, column.flatten()))
    if pa.types.is_nested(column.type):
        return longest_entry(column.values) * max(1, len(column.values))
    return 0
