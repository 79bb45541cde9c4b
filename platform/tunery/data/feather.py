"""Arrow files: Feather, and the streams that `save_to_disk` writes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from tunery.data.limits import CELL_BYTES, CHUNK_BYTES, check_columns
from tunery.data.parquet import longest_entry
from tunery.data.trial_load import try_loading
from tunery_trainables.errors import InputError

_TRIAL = """
import sys
import pyarrow as pa
try:
    with pa.OSFile(sys.argv[1]) as file:
        if sys.argv[2] == "stream":
            for batch in pa.ipc.open_stream(file):
                pass
        else:
            reader = pa.ipc.open_file(file)
            for number in range(reader.num_record_batches):
                reader.get_batch(number)
except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError):
    pass  # the real reading reports it
"""


def read_feather(path: Path, rows: int) -> Iterator[pa.Table]:
    with pa.OSFile(str(path)) as file:
        start = file.read(6)
        file.seek(0)
        if start.startswith(b"FEA1"):
            raise InputError("It is in Feather's first version. Save it again with pyarrow or R's arrow package.")
        is_stream = start != b"ARROW1"
        # Arrow does not tell the size of a packed batch until it has unpacked it.
        try_loading(_TRIAL, path, ["stream" if is_stream else "file"], "If that is meant, save it as plain CSV.")
        reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
        check_columns(len(reader.schema))
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        is_empty = True
        for batch in filter(len, batches):
            batch.validate(full=True)
            is_empty = False
            row_bytes = batch.nbytes // len(batch) + sum(CELL_BYTES + longest_entry(it) for it in batch.columns)
            step = max(1, min(rows, CHUNK_BYTES // (1 + row_bytes)))
            yield from (pa.table(batch.slice(first, step)) for first in range(0, len(batch), step))
        if is_empty:
            yield reader.schema.empty_table()
