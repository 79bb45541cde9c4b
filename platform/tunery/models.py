"""Using a finished model: load, predict on a file, evaluate."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tunery.data import published
from tunery.data.prepare import labelled_examples
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks, read_table
from tunery.data.task import row_hashes
from tunery.data.writing import write_csv
from tunery.errors import InputError
from tunery.progress import Progress
from tunery.selection.metrics import all_scores, get_metric
from tunery.store.run_folder import RunFolder, is_run
from tunery.sweep import validate
from tunery_trainables.columns import require_column
from tunery_trainables.model import MANIFEST, Model


def load(model: str | Path, task: str | None = None, tracking_uri: str | None = None) -> Model:
    """A model from a run folder, a model folder or `models:/NAME@ALIAS`."""
    if str(model).startswith(("models:", "runs:")):
        from tunery.tracking.registry import load_registered

        return load_registered(str(model), tracking_uri, task).loaded()
    path = Path(model).expanduser()
    if is_run(path):
        path = RunFolder(path).task(task).model
        if not path.exists():
            raise InputError(f"The run in {model} has no model yet. Resume it with `tunery run ... --out {model}`.")
    if not (path / MANIFEST).is_file():
        raise InputError(f"{model} holds no model. Name a run folder, a model folder or models:/NAME@ALIAS.")
    return Model(path).loaded()


def with_predictions(table: pd.DataFrame, model: Model, predictions: np.ndarray) -> pd.DataFrame:
    """The input's columns, `prediction`, and a probability per class. An input of the same name is kept too."""
    outputs = pd.DataFrame(model.output_columns(predictions), index=table.index)
    kept = table.copy(deep=False)
    for name in outputs.columns.intersection(table.columns):
        free = f"input_{name}"
        while free in kept:
            free = f"input_{free}"
        kept = kept.rename(columns={name: free})
    return pd.concat([kept, outputs], axis=1)


def predict_file(model: Model, data: str, out: Path | None, text: Sequence[str] = (), **reading: Any) -> None:
    def chunks() -> Iterator[pd.DataFrame]:
        for chunk in read_chunks(data, validate(ReadOptions, reading), _expected(model, text)):
            yield with_predictions(chunk, model, model.predict_proba(_as_trained(chunk, model, text)))

    write_csv(chunks(), out)


def write_submission(model: Model, data: str, out: Path | None, text: Sequence[str] = (), **reading: Any) -> None:
    if not model.manifest["published"]:
        raise InputError("Only a model of a published task has a submission format. Leave out --submission.")
    table = _as_trained(read_table(data, validate(ReadOptions, reading), _expected(model, text)), model, text)
    published.write_submission(model.manifest["published"], table, model.predict(table), out or Path())


def evaluate(
    model: Model | str | Path,
    data: Any,
    label: str | None = None,
    labels: str | None = None,
    text: Sequence[str] = (),
    quiet: bool = False,
    **reading: Any,
) -> dict[str, Any]:
    """`rows`, and every metric that suits the model, on a labelled file or table."""
    model = model if isinstance(model, Model) else load(model)
    options, facts, label = validate(ReadOptions, reading), model.manifest, label or model.manifest["label"]
    if text:
        data = _as_trained(read_table(data, options, [*_expected(model, text), label]), model, text)
    examples, notices = labelled_examples(data, model.columns, model.problem, label, options, labels)
    if seen := int(np.isin(row_hashes(examples), model.seen_rows()).sum()):
        notices.append(f"The model was trained or selected on {seen:,} of these rows, which flatters its scores.")
    for notice in notices:
        Progress(quiet).warn(notice)
    targets, predictions = model.problem.targets(examples), model.predict_examples(examples)
    own = get_metric(facts["metric"], model.problem, facts["positive"])
    scores = all_scores(model.problem, targets, predictions, facts["positive"])
    return {"rows": len(examples), own.name: own(targets, predictions), **scores}


def _expected(model: Model, text: Sequence[str]) -> list[str]:
    return [*text, *(name for name in model.columns.inputs if not text or name not in model.columns.text)]


def _as_trained(table: pd.DataFrame, model: Model, text: Sequence[str]) -> pd.DataFrame:
    """The table with its text columns also under the names that the model knows."""
    if text and len(text) != len(model.columns.text):
        raise InputError(f"The model reads the text columns {', '.join(model.columns.text)}. Give a --text for each.")
    given = {own: table[require_column(name, table)] for own, name in zip(model.columns.text, text, strict=False)}
    return table.assign(**given)
