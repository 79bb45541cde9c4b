"""`tunery.run`: a sweep from start to end."""

import errno
import os
import re
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from tunery.api.results import Run
from tunery.api.types import DryRun, DryRunTask, SweepKeys, TableSource
from tunery.common.budget import Budget, spell
from tunery.common.errors import InputError, RunFailed
from tunery.data.settings import TABLE_FIELDS
from tunery.data.task import TaskData
from tunery.execution.process import Driver
from tunery.pipeline.conclusion import conclude
from tunery.pipeline.diagnosis import explain_failure, review
from tunery.pipeline.preparation import add_models, open_run, read_tasks
from tunery.pipeline.supervision import Supervisor
from tunery.report.page import write_report
from tunery.report.progress import Progress
from tunery.search.hardware import Hardware
from tunery.search.planning import named_models
from tunery.store.run_folder import RunFolder, Status, clear, is_run, new_path, writing
from tunery.store.task_folder import Plan
from tunery.sweep import Sweep, is_sweep_file, load_sweep
from tunery.tracking.addresses import tracking_uri
from tunery.tracking.follower import Follower


@overload
def run(
    data: TableSource, *, dry_run: Literal[False] = False, quiet: bool = False, **keys: Unpack[SweepKeys]
) -> Run: ...
@overload
def run(data: TableSource, *, dry_run: Literal[True], quiet: bool = False, **keys: Unpack[SweepKeys]) -> DryRun: ...
@overload
def run(data: TableSource, *, dry_run: bool, quiet: bool = False, **keys: Unpack[SweepKeys]) -> Run | DryRun: ...
def run(data: TableSource, *, dry_run: bool = False, quiet: bool = False, **keys: Unpack[SweepKeys]) -> Run | DryRun:
    """Search, and build an ensemble for each task. Returns the `Run`, or a dry run's findings as a dict.

    `data` is a sweep file, a data file or folder, a data set's name, a DataFrame or a `datasets` object.
    Every sweep key is a keyword argument; `validation` and `test` may be in memory too.
    """
    return launch(data, keys, time.time(), dry_run, quiet)


def launch(source: Any, settings: Mapping[str, Any], began: float, dry_run: bool, quiet: bool) -> Run | DryRun:
    sweep, in_memory = _sweep(source, settings)
    tracking_uri(sweep.tracking_uri)  # refuses a bad one before any work
    budget, progress = Budget(sweep.seconds(), began), Progress(quiet)
    tasks = sweep.each_task()
    plans, data = read_tasks(sweep, in_memory)
    pretrained = any(any(named_models(task)) for task in tasks.values())
    for name in tasks:
        _describe(name, data[name], plans[name], len(tasks) > 1, progress)

    with ExitStack() as stack:
        path = Path(sweep.out or new_path(sweep.name or next(iter(tasks))))
        if dry_run:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        is_new, existed = not is_run(path), path.exists()
        stack.enter_context(writing(path))
        folder = open_run(path, sweep, plans, data)
        budget.zero -= folder.status().seconds
        try:
            # Ray starts while the models load.
            driver = None if dry_run else stack.enter_context(Driver(sweep.address, folder))
            hardware = _hardware(driver if sweep.address else None, pretrained, budget)
            progress.say(f"Hardware: {hardware}")
            placement = add_models(folder, sweep, hardware, budget, progress)
        except BaseException:
            stack.close()
            if is_new and not dry_run:  # it holds nothing that the next attempt could use
                clear(path, keep_folder=existed)
            raise
        if driver is None:
            return _findings(folder, progress)
        limit = f"{spell(budget.left())} of budget" if budget.seconds < float("inf") else "no time limit"
        progress.say(f"{'Searching' if is_new else 'Resuming'} in {path}, with {limit}")
        folder.save_status(Status(seconds=budget.used(), mlflow_run_id=folder.status().mlflow_run_id))
        with Follower(folder, sweep.tracking_uri) as follower:
            supervisor = Supervisor(folder, driver, placement, budget, progress, follower)
            try:
                _see_through(supervisor, sweep.strict)
            except (OSError, RunFailed) as error:
                if os.strerror(errno.ENOSPC) not in str(error):
                    raise
                raise RunFailed(f"The disk is full. Free some space, then resume with --out {path}") from None
    return Run(path, sweep.tracking_uri)


def _see_through(supervisor: Supervisor, strict: bool) -> None:
    """Search and conclude. Whatever ends the search, the trials that have finished become a model."""
    folder, progress, budget = supervisor.run, supervisor.progress, supervisor.budget
    state, failure = "finished", None
    try:
        supervisor.search()
    except KeyboardInterrupt:
        state = "interrupted"
        progress.warn(f"Interrupted. To resume, run the same command with --out {folder.path}")
    except RunFailed as error:
        failure = error
    finally:
        supervisor.driver.stop()
        folder.ledger.mark_interrupted(clock=budget.used())
    progress.update(folder, 0)
    for task in folder.tasks.values():
        if any(trial.usable for trial in task.trials()):
            conclude(folder, task)
        else:
            failure = failure or RunFailed(explain_failure(task))
    faults = review(folder, supervisor.placement, budget, progress, cut_short=state == "interrupted" or bool(failure))
    if faults and strict:
        failure = failure or RunFailed(f"{faults[0]} The run is strict, so it fails.")
    if state != "interrupted":
        state = "failed" if failure else "partial" if faults else state
    status = Status(state, budget.used(), progress.warnings, folder.status().mlflow_run_id)
    folder.save_status(status)
    write_report(folder)
    status.mlflow_run_id = supervisor.follower.finish(budget, progress) or status.mlflow_run_id
    status.seconds = budget.used()
    folder.save_status(status)
    if failure:
        raise failure


def _sweep(source: Any, settings: Mapping[str, Any]) -> tuple[Sweep, dict[str, Any]]:
    """The sweep, and the tables that were passed in memory."""
    is_sweep = isinstance(source, str | os.PathLike) and is_sweep_file(Path(source))
    given = {**settings, **({} if is_sweep else {"data": source})}
    if "model" in given:
        given["models"] = given.pop("model")
    given = {key: _plain(value) for key, value in given.items() if value is not None}
    in_memory = {key: given.pop(key) for key in TABLE_FIELDS if not isinstance(given.get(key, ""), str)}
    sweep = load_sweep(Path(source).expanduser() if is_sweep else None, given)
    # Ray itself would take `local` too, and then start without tunery's guard.
    if sweep.address and not re.fullmatch(r"auto|[^/\s]+:\d+", sweep.address):
        raise InputError("--address takes the head's HOST:PORT, or `auto`. Leave it out for a private local Ray.")
    return sweep, in_memory


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple) and any(isinstance(item, os.PathLike) for item in value):
        return [os.fspath(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _describe(name: str, data: TaskData, plan: Plan, several: bool, progress: Progress) -> None:
    if several:
        progress.say(f"== {name}")
    for line in data.describe():
        progress.say(line)
    folds = f", over {plan.folds} folds of the training and validation rows" if plan.folds > 1 else ""
    progress.say(f"Metric: {plan.metric}{folds}")
    progress.say(f"Language: {'English' if data.english else 'not English, so default models are multilingual'}")
    for notice in data.notices:
        progress.warn(f"{name}: {notice}" if several else notice)


def _findings(folder: RunFolder, progress: Progress) -> DryRun:
    tasks: list[DryRunTask] = [
        {
            "name": name,
            "metric": task.plan.metric,
            "rows": {split: len(frame) for split, frame in task.data.frames.items()},
            "columns": task.data.columns.to_dict() | {"label": task.data.label},
            "kind": task.data.problem.kind,
            "classes": list(task.data.problem.labels),
            "folds": task.plan.folds,
            "models": list(task.plan.backbones),
        }
        for name, task in folder.tasks.items()
    ]
    return {"status": "dry run", "warnings": progress.warnings, "tasks": tasks}


def _hardware(cluster: Driver | None, pretrained: bool, budget: Budget) -> Hardware:
    if cluster is None:
        return Hardware.local(pretrained)
    with budget.paused():
        return Hardware(**cluster.joined())
