"""`tunery.ensemble`: choose again from stored predictions, in one run or across several."""

import filecmp
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tunery.api.results import Run
from tunery.common.errors import InputError
from tunery.data.labels import label_key
from tunery.pipeline.conclusion import conclude
from tunery.report.page import write_report
from tunery.report.progress import Progress
from tunery.selection.metrics import Metric
from tunery.selection.ranking import adjusted_score
from tunery.store.files import copy
from tunery.store.ledger import Trial
from tunery.store.recovery import mark_killed
from tunery.store.run_folder import RunFolder, Status, new_path, new_run, writing
from tunery.store.task_folder import Fit, TaskFolder
from tunery.sweep import Task, validate
from tunery.tracking.addresses import tracking_uri
from tunery.tracking.follower import mirror_once


def ensemble(
    *runs: str | Path | Run,
    task: str | None = None,
    method: str | None = None,
    max_members: int | None = None,
    out: str | Path | None = None,
) -> Run:
    """One run gets a new ensemble in place. Several runs, or `out`, make a new run with all their trials."""
    changes = {key: value for key, value in {"method": method, "max_members": max_members}.items() if value is not None}
    validate(Task, changes)
    paths = [run.path if isinstance(run, Run) else Path(run).expanduser() for run in runs]
    folders = [RunFolder(path) for path in dict.fromkeys(map(Path.resolve, paths))]
    if not folders:
        raise InputError("Name at least one run folder.")
    for folder in folders:
        folder.require_search()
    uri = tracking_uri(None, folders[0])
    if len(folders) == 1 and out is None:
        with writing(folders[0].path):
            folders[0].upgrade()
            _choose_again(folders[0], task, changes, uri)
        return Run(folders[0].path)

    sources = [folder.task(task) for folder in folders]
    orders = [_alignment(sources[0], source) for source in sources]
    path = Path(out or new_path(f"{sources[0].name}-ensemble")).expanduser().absolute()
    with new_run(path, folders[0].manifest["sweep"], sources[0].name) as merged:
        backbones = {name: folder for source in sources for name, folder in source.plan.backbones.items()}
        merged.task().save_plan(replace(sources[0].plan, backbones=backbones), sources[0].data)
        for source, order in zip(sources, orders, strict=True):
            _adopt_trials(merged.task(), source, *order)
        merged.save_status(Status("finished", sum(folder.status().seconds for folder in folders)))
        _choose_again(merged, None, changes, uri)
    return Run(path)


def _choose_again(run: RunFolder, name: str | None, changes: dict[str, Any], uri: str) -> None:
    run.upgrade()
    mark_killed(run)
    for task in run.chosen_tasks(name):
        if not any(trial.usable for trial in task.trials()):
            raise InputError(f"No trial of {task.name} has finished. Resume the run first.")
        plan = replace(task.plan, settings=task.plan.settings | changes)
        task.settings = Task(**plan.settings)
        conclude(run, task)
        task.save_plan(plan, task.data)
    write_report(run)
    mirror_once(run, uri, Progress())


def _alignment(first: TaskFolder, other: TaskFolder) -> tuple[np.ndarray, np.ndarray]:
    """Where each of the other run's selection rows and test rows stands in the first run."""

    def refuse(what: str) -> InputError:
        return InputError(f"{other.run} and {first.run} differ in their {what}. Combine runs on the same rows only.")

    # Classes are sorted by these keys, so equal names mean equal columns.
    if [*map(label_key, first.data.problem.labels)] != [*map(label_key, other.data.problem.labels)]:
        raise refuse("classes")
    if first.data.columns.inputs != other.data.columns.inputs:
        raise refuse("input columns")
    if (first.plan.folds > 1) != (other.plan.folds > 1):
        raise refuse("use of folds")
    places = {}
    for split in ("train", "validation", "test"):
        ours, theirs = first.data.row_keys(split), other.data.row_keys(split)
        if not np.array_equal(np.sort(ours), np.sort(theirs)):
            raise refuse(f"{split} rows")
        places[split] = np.argsort(ours, kind="stable")[np.argsort(np.argsort(theirs, kind="stable"))]
    pooled = np.concatenate([places["train"], len(places["train"]) + places["validation"]])
    return pooled if first.plan.folds > 1 else places["validation"], places["test"]


def _adopt_trials(task: TaskFolder, source: TaskFolder, selection_places: np.ndarray, test_places: np.ndarray) -> None:
    for name, folder in source.plan.backbones.items():
        ours, theirs = (each.run / "backbones" / folder for each in (task, source))
        if not all(filecmp.cmp(file, theirs / file.name, shallow=False) for file in ours.glob("model.*")):
            raise InputError(f"The runs used different versions of {name}, so their trials cannot be combined.")
        for file in theirs.iterdir():  # a later release may keep more of one model
            if not (ours / file.name).exists():
                copy(file, ours / file.name)

    def reorder(fit: Fit) -> Fit:
        test = None if fit.test is None else fit.test[np.argsort(test_places)]
        return fit._replace(rows=selection_places[fit.rows], test=test)

    same_metric = _metric_identity(task) == _metric_identity(source)
    for trial in source.trials():
        if trial.ended and trial.refit_of is None:
            adopted = task.adopt(trial if same_metric else _rescored(trial, source, task.metric), source, reorder)
            if refit := source.refit_of(trial):
                # Its own validation predictions are in-sample, and nothing reads them.
                task.adopt(replace(refit, refit_of=adopted.number), source, reorder)


def _metric_identity(task: TaskFolder) -> tuple[str, str | None]:
    return task.metric.name, task.settings.positive if task.metric.name == "f1" else None


def _rescored(trial: Trial, source: TaskFolder, metric: Metric) -> Trial:
    """Under another metric. Its curve goes, since only its best state's predictions were stored."""
    fits, targets = source.stored_fits(trial), source.data.problem.targets(source.selection_rows)
    in_order_of_training = sorted(fits, key=lambda fit: (fit.seed, fit.fold))[: len(trial.fit_scores)]
    fit_scores = [metric(targets[fit.rows], fit.validation) for fit in in_order_of_training]
    trial = replace(trial, curve=[], fit_scores=fit_scores, offsets=None)
    if trial.score is None or not fits:
        return replace(trial, score=None, adjusted_score=None)
    predictions = source.validation_predictions(trial)
    if predictions is None:  # it was stopped before its last fold
        targets = targets[np.concatenate([fit.rows for fit in fits])]
        predictions = np.concatenate([fit.validation for fit in fits])
    adjusted = adjusted_score(metric, targets, predictions)
    return replace(trial, score=metric(targets, predictions), adjusted_score=adjusted)
