"""`tunery.compress`: from a run's ensemble to a new run whose model is a single one."""

import tempfile
import time
from pathlib import Path
from typing import Unpack

from tunery.api.results import Run
from tunery.api.types import ReadKeys, TableSource
from tunery.common.budget import Budget
from tunery.common.errors import InputError
from tunery.compression.steps import Compression, has_validation
from tunery.compression.student import choose_parent
from tunery.data.prepare import unlabelled_rows
from tunery.data.settings import ReadOptions
from tunery.data.task import UNLABELLED, to_examples
from tunery.report.page import write_report
from tunery.report.progress import Progress
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder, new_path, new_run
from tunery.store.task_folder import TaskFolder
from tunery.sweep import Sweep, validate
from tunery.tracking import addresses
from tunery.tracking.follower import mirror_once
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family
from tunery_trainables.plugins import require_package


def compress(
    run: str | Path | Run,
    *,
    task: str | None = None,
    unlabelled: "TableSource | None" = None,
    model: str | Path | None = None,
    onnx: bool = False,
    budget: str | float | None = None,
    out: str | Path | None = None,
    tracking_uri: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadKeys],
) -> Run:
    """Distil a run's ensemble into one model, in a run folder of its own. `budget` bounds the distillation."""
    origin = RunFolder(run.path if isinstance(run, Run) else run)
    origin.require_whole()
    uri = addresses.tracking_uri(tracking_uri, origin)
    source, progress, began = origin.task(task), Progress(quiet), time.time()
    settings = validate(Sweep, {"budget": budget, "models": [str(model)] if model else []}).resolve_paths(Path.cwd())
    name = next(iter(settings.models), None)
    if onnx:
        for package in ("onnxruntime", "onnxscript"):
            require_package(package, "--onnx")
    members = _members(source)
    parent = choose_parent(source, members, name, onnx)
    extra = _unlabelled(source, unlabelled, validate(ReadOptions, reading), progress)

    path = Path(out or new_path(f"{source.name}-compressed")).expanduser()
    sweep = origin.manifest["sweep"] | ({"tracking_uri": addresses.storable(tracking_uri)} if tracking_uri else {})
    with new_run(path, sweep, source.name) as made, tempfile.TemporaryDirectory(dir=path) as scratch:
        job = Compression(source, members, made, Path(scratch), Budget(settings.seconds(), began), progress)
        trial, blend = job.single_model(parent, name, extra, onnx)
        if onnx:
            trial = job.as_onnx(trial)
        job.conclude(trial, blend)
        write_report(made)
        mirror_once(made, uri, progress)
    return Run(path, tracking_uri)


def _members(source: TaskFolder) -> list[Trial]:
    """As they were before any refit, which has seen the rows that the student is judged on."""
    members = source.members()
    if not has_validation(source) and not source.has_test_labels:
        raise InputError(
            "The ensemble has learnt from every labelled row, so none is left to judge a compressed model on. "
            "Run the sweep with labelled test rows, or with --folds 1."
        )
    if get_family(members[0].family).exported:
        raise InputError("This run's model is in ONNX already. Compress the run that it was made from.")
    if not all(map(source.has_weights, members)):
        raise InputError(f"The search has gone on since. Renew the ensemble with `tunery ensemble {source.run}`.")
    return members


def _unlabelled(source: TaskFolder, given: object, options: ReadOptions, progress: Progress) -> list[Example]:
    data, notices = source.data, list[str]()
    if given is None:
        return data.examples(UNLABELLED)
    frame = unlabelled_rows(given, data.columns, options, data.frames, notices)
    for notice in notices:
        progress.warn(notice)
    return data.examples(UNLABELLED) + to_examples(frame, data.columns, data.problem)
