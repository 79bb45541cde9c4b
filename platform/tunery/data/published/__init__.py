"""Published tasks by name. Each module of this package lists those of one source as `TASKS`."""

import csv
import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

import pandas as pd

from tunery.data.published._task import PublishedTask
from tunery.data.writing import output
from tunery_trainables.errors import unknown
from tunery_trainables.inputs.columns import require_column


@cache
def _tasks() -> dict[str, PublishedTask]:
    modules = [it.name for it in pkgutil.iter_modules(__path__) if not it.name.startswith("_")]
    return {task.name: task for name in modules for task in import_module(f"{__name__}.{name}").TASKS}


def names() -> list[str]:
    return sorted(_tasks())


def task(name: str) -> PublishedTask:
    if name not in _tasks():
        raise unknown("published task", name, names())
    return _tasks()[name]


def named(source: str | None) -> PublishedTask | None:
    """The task that a source such as `claire-a` or `claire-a:test` names. A file of that name wins."""
    if source is None or Path(source).is_file():
        return None
    return _tasks().get(source.partition(":")[0])


def default_metric(name: str) -> str:
    return task(name).metric


def write_submission(name: str, table: pd.DataFrame, predictions: Sequence[str | float], out: Path) -> None:
    """Write the predictions for a table's rows in the task's official format, which has no header."""
    form = task(name).submission
    ids = [table[require_column(column, table)].tolist() for column in form.id_columns]
    values = [form.spellings.get(str(prediction), str(prediction)) for prediction in predictions]
    if len(values) != len(table):
        raise ValueError(f"{len(values)} predictions for {len(table)} rows")
    with output(out / form.file_name if out.is_dir() else out) as file:
        writer = csv.writer(file, delimiter=form.delimiter, lineterminator="\n")
        writer.writerows(zip(*ids, values, strict=True))
