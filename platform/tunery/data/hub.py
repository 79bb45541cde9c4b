"""Data sets of the `datasets` library, by name or in memory. The library is imported only when used."""

import sys
from collections.abc import Iterator
from typing import Any

import pandas as pd

from tunery_trainables.errors import InputError, unknown

_SPLIT_NAMES = {"train": "train", "test": "test"} | dict.fromkeys(
    ["validation", "valid", "val", "dev", "eval"], "validation"
)


def is_dataset(source: object, kind: str = "Dataset") -> bool:
    return "datasets" in sys.modules and isinstance(source, getattr(sys.modules["datasets"], kind))


def load(source: str) -> Any:
    """`hf:owner/name`, with `/configuration` and `:split` where needed, as a Dataset or a DatasetDict."""
    import datasets

    address, _, split = source.removeprefix("hf:").partition(":")
    parts = address.split("/", 2)
    try:
        loaded = datasets.load_dataset("/".join(parts[:2]), *parts[2:])
    except Exception as error:  # the Hub, its HTTP client and each file format raise their own kinds
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{source} is no file, and cannot be loaded from the Hub ({reason}). "
            "Check the name: a configuration is written hf:owner/name/configuration."
        ) from error
    if split and split not in loaded:
        raise unknown("split", split, loaded)
    return loaded[split] if split else loaded


def splits(dataset_dict: Any) -> dict[str, Any]:
    """A DatasetDict's parts, under the names train, validation and test."""
    if len(dataset_dict) == 1:
        return {"train": next(iter(dataset_dict.values()))}
    if "train" not in dataset_dict:
        raise InputError(f"The data set has no train split, only {', '.join(dataset_dict)}. Pass one of them.")
    parts: dict[str, Any] = {}
    for name in sorted(dataset_dict, key=lambda name: "_" in name):  # `test` before `test_matched`
        if split := _SPLIT_NAMES.get(name.partition("_")[0]):
            parts.setdefault(split, dataset_dict[name])
    return parts


def frames(dataset: Any, size: int) -> Iterator[pd.DataFrame]:
    """The rows, with class numbers replaced by their names. The number -1 stands for no label."""
    dataset = dataset.flatten().with_format("arrow")
    features = dataset.features.items()
    classes = {name: dict(enumerate(it.names)) for name, it in features if hasattr(it, "names")}
    for start in range(0, max(len(dataset), 1), size):
        frame = dataset[start : start + size].to_pandas(integer_object_nulls=True)
        yield frame.assign(**{name: frame[name].map(names) for name, names in classes.items()})
