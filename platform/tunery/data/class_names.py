"""The names of numbered classes, which the `datasets` library keeps in the schema of its Parquet and Arrow files."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def with_class_names(frame: pd.DataFrame, schema: pa.Schema) -> pd.DataFrame:
    """The number -1 stands for no label."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    except (TypeError, KeyError, ValueError):
        return frame
    named = {
        column: [_named(value, names) for value in frame[column].tolist()]
        for column, names in _class_labels(features, "")
        if column in frame
    }
    return frame.assign(**named)


def _class_labels(feature: Any, path: str) -> Iterator[tuple[str, list[str]]]:
    if isinstance(feature, list) and feature:
        yield from _class_labels(feature[0], path)
    elif isinstance(feature, dict):
        if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
            yield path, feature["names"]
        elif "_type" in feature:
            yield from _class_labels(feature.get("feature"), path)
        else:
            for name, part in feature.items():
                yield from _class_labels(part, f"{path}.{name}" if path else name)


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, np.ndarray):
        return [_named(item, names) for item in value.tolist()]
    if not isinstance(value, int) or value >= len(names):  # a column that was rewritten under an old schema
        return value
    return names[value] if value >= 0 else None
