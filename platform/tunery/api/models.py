"""Using a finished model: load, predict on a file, evaluate."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from tunery.api.types import ModelSource, ReadKeys, TableSource
from tunery.common.errors import InputError
from tunery.data import published
from tunery.data.outputs import with_predictions
from tunery.data.prepare import labelled_examples
from tunery.data.roles import resolve
from tunery.data.seen import columns_with_group, group_column, is_seen
from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks, read_table
from tunery.data.wording import counted
from tunery.data.writing import protect, write_csv
from tunery.report.progress import Progress
from tunery.selection.metrics import all_scores, get_metric
from tunery.store.run_folder import RunFolder, is_run
from tunery.sweep import validate
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.word_vectors import is_word_vectors
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family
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


def as_model(model: ModelSource, task: str | None) -> Model:
    if isinstance(model, Model):
        return model
    return load(model if isinstance(model, str | Path) else model.path, task)


def finetuned_member(model: Model, member: int | None) -> int:
    """The index of a fine-tuned transformer among the members: the first, or the one that users count from one."""
    numbers = [
        number
        for number, entry in enumerate(model.manifest["members"], 1)
        if get_family(entry["family"]).is_tuned_classifier()
        and not is_word_vectors(Backbone.load(model.folder / entry["backbone"]))
    ]
    if not numbers:
        raise InputError("This model has no fine-tuned transformer. Run a sweep with `families: finetune`.")
    if member is not None and member not in numbers:
        raise InputError(f"Member {member} is no fine-tuned transformer. Choose from: {', '.join(map(str, numbers))}.")
    return (member or numbers[0]) - 1


def predict_file(
    model: Model,
    data: str,
    out: Path | None,
    text: Sequence[str] = (),
    pair: str | None = None,
    **reading: Unpack[ReadKeys],
) -> None:
    def chunks() -> Iterator[pd.DataFrame]:
        for chunk in read_chunks(data, validate(ReadOptions, reading), list(names.values())):
            yield with_predictions(chunk, model, model.predict_proba(_as_trained(chunk, names)))

    protect([Path(data).expanduser(), *files_of(model)], out)
    names = _input_names(model, text, pair)
    write_csv(chunks(), out)


def write_submission(
    model: Model,
    data: str,
    out: Path | None,
    text: Sequence[str] = (),
    pair: str | None = None,
    **reading: Unpack[ReadKeys],
) -> None:
    if not model.manifest["published"]:
        raise InputError("Only a model of a published task has a submission format. Leave out --submission.")
    out = out or Path()
    if out.is_dir():
        out /= published.task(model.manifest["published"]).submission.file_name
    protect([Path(data).expanduser(), *files_of(model)], out)
    names = _input_names(model, text, pair)
    table = _as_trained(read_table(data, validate(ReadOptions, reading), list(names.values())), names)
    published.write_submission(model.manifest["published"], table, model.predict(table), out)


def files_of(model: Model) -> list[Path]:
    """The model's folder and, if that lies in a run, what the run is read from."""
    run = model.folder.parent.parent.parent
    if not is_run(run):
        return [model.folder]
    return [model.folder, run / "tasks", run / "backbones", *run.glob("*.json"), *run.glob("*.jsonl")]


def evaluate(
    model: ModelSource,
    data: TableSource,
    label: str | list[str] | None = None,
    labels: str | None = None,
    text: Sequence[str] = (),
    pair: str | None = None,
    task: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadKeys],
) -> dict[str, float]:
    """Every metric that suits the model, on the labelled rows that it has not seen, or on all if it has seen all.

    `rows` counts those that were scored. `unseen_rows` and `seen_rows` add up to all the labelled ones.
    """
    model = as_model(model, task)
    options, facts, label = validate(ReadOptions, reading), model.manifest, label or model.manifest["label"]
    if text or pair:
        names = _input_names(model, text, pair)
        named = [label] if isinstance(label, str) else label
        data = _as_trained(read_table(data, options, [*names.values(), *named]), names)
    given, notices = labelled_examples(data, columns_with_group(model), model.problem, label, options, labels)
    unseen = [example for example, seen in zip(given, is_seen(model, given), strict=True) if not seen]
    examples = unseen or given
    notices += _seen_notices(model, given, unseen)
    for notice in notices:
        Progress(quiet).warn(notice)
    targets, predictions = model.problem.targets(examples), model.predict_examples(examples)
    own = get_metric(facts["metric"], model.problem, facts["positive"])
    scores = all_scores(model.problem, targets, predictions, model.decision, facts["positive"])
    counts = {"rows": len(examples), "unseen_rows": len(unseen), "seen_rows": len(given) - len(unseen)}
    return {**counts, own.name: own(targets, own.inputs(predictions, model.decision)), **scores}


def _seen_notices(model: Model, given: list[Example], unseen: list[Example]) -> list[str]:
    column, notices = group_column(model), []
    kin = "a near-duplicate" + (f" or a row of the same {column!r}" if column else "")
    if not unseen:
        notices.append(f"The model was trained or selected on each row, or on {kin}, which flatters its scores.")
    elif seen := len(given) - len(unseen):
        notices.append(
            f"Left out {counted(seen)}: the model was trained or selected on each, or on {kin}, which flatters a score."
        )
    if column and not given[0].slices:
        notices.append(f"Without the column {column!r}, rows of the groups that the model has seen count as unseen.")
    return notices


def _input_names(model: Model, text: Sequence[str], pair: str | None) -> dict[str, str]:
    """Each column that the model reads, and its name in the user's file."""
    columns, text = model.columns, [text] if isinstance(text, str) else text
    if (text and len(text) != len(columns.text)) or (pair and not columns.pair):
        wanted = " ".join(["--text COLUMN"] * len(columns.text)) + (" --pair COLUMN" if columns.pair else "")
        raise InputError(f"The model reads {', '.join(columns.inputs)}. Name them as: {wanted}.")
    given = dict(zip(columns.text, text, strict=False)) | {columns.pair: pair}
    return {name: given.get(name) or name for name in columns.inputs}


def _as_trained(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """The table with its inputs also under the names that the model knows."""
    try:
        return table.assign(**{own: table[resolve(name, table)] for own, name in names.items()})
    except InputError as error:
        raise InputError(f"{error} Name it with --text or --pair, or pass --no-header.") from None
