"""Requests to MLflow's scoring server, read as text. This file is copied into each registered version.

Under every signature, MLflow's own parsers lose texts before a model can tell: in CSV, `NA` becomes a missing value
and a blank line is dropped; in `instances`, so is a record without its text. There is no hook, so they are wrapped.
"""

import csv
import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.types import Schema
from mlflow.types.schema import AnyType
from mlflow.utils.proto_json_utils import dataframe_from_parsed_json

from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import Columns, cell_text
from tunery_trainables.inputs.rows import Rows, as_columns


@contextmanager
def bad_request() -> Iterator[None]:
    """The server passes on the message of MLflow's own errors only."""
    try:
        yield
    except InputError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from None


def keep_texts_whole(columns: Columns) -> None:
    """In a process that scores requests, take over those for a model of these columns."""
    if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
        _wrap_parsers(server, columns)


@cache  # once, however often the model is loaded
def _wrap_parsers(server: Any, columns: Columns) -> None:
    usual_csv, usual_json = server.parse_csv_input, server._parse_json_data

    def is_own(schema: Schema | None) -> bool:
        """A user's model may call this one, and have a signature of its own."""
        if schema is None or schema.input_names() != columns.inputs:
            return False
        return all(isinstance(kind, AnyType) for kind in schema.input_types())

    def parse_csv(csv_input: TextIO | str, schema: Schema | None = None) -> pd.DataFrame:
        if not is_own(schema):
            return usual_csv(csv_input, schema)
        text = Path(csv_input).read_bytes().decode() if isinstance(csv_input, str) else csv_input.read()
        with bad_request():
            return _frame(_csv_rows(text), columns)

    def parse_json(data: str | bytes, metadata: Any, input_schema: Schema | None) -> Any:
        body = _json_object(data) if is_own(input_schema) else {}
        forms = body.keys() & server.SUPPORTED_FORMATS
        if len(forms) != 1:  # MLflow says what is wrong with it
            return usual_json(data, metadata, input_schema)
        (form,) = forms
        with bad_request():
            return server.ParsedJsonInput(_frame(_json_rows(form, body[form]), columns), None, False)

    server.parse_csv_input, server._parse_json_data = parse_csv, parse_json


def _csv_rows(text: str) -> pd.DataFrame:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text.removeprefix("\ufeff").strip("\r\n"), newline="")
    try:
        header, *rows = list(csv.reader(lines, strict=True)) or [[]]
    except csv.Error:
        raise InputError('The CSV has a quote that does not end with its cell. Write inner quotes as "".') from None
    width = len(header)
    if width > 1:  # only among texts alone is a blank line an empty text
        rows = [row for row in rows if len(row) > 1 or "".join(row).strip()]
    for number, row in enumerate(rows, 1):
        if any(row[width:]):
            raise InputError(f"Row {number:,} has more cells than the header. Put texts with a comma in double quotes.")
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows], columns=header, dtype=object)


def _json_object(data: str | bytes) -> dict[str, Any]:
    try:
        body = json.loads(data, parse_int=str, parse_float=str)  # numbers stay as they are written
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _json_rows(form: str, rows: Any) -> Rows:
    if form == "dataframe_split":
        return dataframe_from_parsed_json(rows, "split")
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        return pd.DataFrame(rows, dtype=object)  # a text that a record leaves out is a missing one
    return rows


def _frame(rows: Rows, columns: Columns) -> pd.DataFrame:
    def as_written(cell: Any) -> Any:
        if isinstance(cell, bool):
            return json.dumps(cell)
        return cell_text(cell) if isinstance(cell, str) else cell  # pandas cannot hold half an emoji

    table = as_columns(rows, columns)
    return pd.DataFrame({name: pd.Series(map(as_written, table[name]), dtype=object) for name in columns.inputs})
