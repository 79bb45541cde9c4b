"""From a sweep and its rows to a run folder that is ready to be searched, new or resumed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.common.budget import Budget
from tunery.common.errors import InputError
from tunery.data.prepare import prepare
from tunery.data.settings import FILE_FIELDS, ReadOptions
from tunery.data.task import TaskData
from tunery.report.progress import Progress
from tunery.search.default_models import default_models
from tunery.search.evidence import shipped
from tunery.search.hardware import Hardware
from tunery.search.model_inputs import cuts, max_lengths, unreadable
from tunery.search.placement import Placement, Request
from tunery.search.planning import first_plan, measure, named_models, sample, space_of
from tunery.search.short_budget import widen_for_short_budget
from tunery.search.space import Arm, Space
from tunery.store.backbones import add_backbone, download, folder_name
from tunery.store.run_folder import FORMAT, RunFolder, is_run
from tunery.store.task_folder import Plan, TaskFolder
from tunery.sweep import DEFAULT_BUDGET, Sweep, Task
from tunery.tracking.addresses import storable
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.family import get_family

# Files are compared by their rows, not by their names or how they are read. The other keys may change between resumes.
FREE_KEYS = {
    *FILE_FIELDS,
    *ReadOptions.model_fields,
    "split",
    "name",
    "trials",
    "method",
    "max_members",
    "refit",
    "early_stopping",
}
WORKER_MEMORY, BYTES_PER_ROW = 1.4e9, 2000
BYTES_PER_TUNED_WEIGHT, BYTES_PER_READ_WEIGHT = 32, 12


def read_tasks(sweep: Sweep, in_memory: Mapping[str, Any]) -> tuple[dict[str, Plan], dict[str, TaskData]]:
    tasks = sweep.each_task()
    data = {name: prepare(task, in_memory) for name, task in tasks.items()}
    return {name: first_plan(task, data[name]) for name, task in tasks.items()}, data


def open_run(path: Path, sweep: Sweep, plans: dict[str, Plan], data: dict[str, TaskData]) -> RunFolder:
    stored = sweep.model_dump(exclude_unset=True) | {"seed": sweep.seed, "out": None}
    stored["address"] = sweep.address
    stored["tracking_uri"] = storable(sweep.tracking_uri)
    is_older = False
    if is_run(path):
        run = RunFolder(path)
        is_older = run.manifest["format"] < FORMAT  # its rows lack those that the split set aside
        run.require_search()
        if differences := _differences(run, sweep, plans, data):
            raise InputError(
                f"{path} holds another sweep ({'; '.join(differences)}). Undo the change, or choose another --out."
            )
        run.save_sweep(stored)
        run.ledger.mark_interrupted(clock=run.status().seconds)
    else:
        run = RunFolder.create(path, stored, list(plans))
    for name, task in run.tasks.items():
        plan = task.plan if task.planned else plans[name]
        plan.settings = plans[name].settings
        task.save_plan(plan, data[name], renew_rows=is_older)
    return run


def _differences(run: RunFolder, sweep: Sweep, plans: dict[str, Plan], data: dict[str, TaskData]) -> list[str]:
    if set(run.tasks) != set(plans):
        return [f"its tasks are {', '.join(run.tasks)}, not {', '.join(plans)}"]
    found = _changed({"seed": run.manifest["sweep"]["seed"]}, {"seed": sweep.seed})
    for name, plan in plans.items():
        if (task := run.tasks[name]).planned:
            settings = Task(**plan.settings)
            before, now = task.plan.fingerprints, plan.fingerprints
            own = _changed(task.settings.model_dump(exclude=FREE_KEYS), settings.model_dump(exclude=FREE_KEYS))
            own += [f"the {split} rows differ" for split in before if before[split] != now[split]]
            if not own:
                own = [f"the cells of column {column!r} differ" for column in task.data.differing_columns(data[name])]
            found += [f"{name}: {difference}" if len(plans) > 1 else difference for difference in own]
    return found


def _changed(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [f"{key} was {before[key]!r} and is {now[key]!r}" for key in now if before[key] != now[key]]


def add_models(run: RunFolder, sweep: Sweep, hardware: Hardware, budget: Budget, progress: Progress) -> Placement:
    """Fetch every task's pretrained models, check its search space, and decide where trials go."""
    rough = Placement.on(hardware, sweep)
    slots = rough.slots(Request(rough.cpus, 0 if rough.gpus == 0 else 1), hardware.nodes)
    seconds = (sweep.budget or DEFAULT_BUDGET) * min(1, max(1, slots) / len(run.tasks))
    rough.check(None, hardware)
    largest = 0
    for task in run.tasks.values():
        named, wants_defaults = named_models(task.settings)
        defaults = []
        if wants_defaults:
            affordable = default_models(task, shipped(), rough, max(1, slots // len(run.tasks)), seconds)
            defaults = list(dict.fromkeys([*task.plan.searched_models, *affordable]))
        for name in dict.fromkeys(named + defaults):
            try:
                backbone = add_model(task, name, budget, progress)
            except InputError as error:
                if name in named or sweep.strict:
                    raise
                progress.warn(f"Skipped a default model. {error}")
                continue
            rough.check(backbone, hardware)
        task.plan.searched_models = [m for m in task.settings.models or defaults if m in task.plan.backbones]
        task.save_plan(task.plan, task.data)
        largest = max(largest, _model_memory(space_of(task, rough)))
    rows = sum(len(frame) for task in run.tasks.values() for frame in task.data.frames.values())
    placement = Placement.on(hardware, sweep, WORKER_MEMORY + largest + BYTES_PER_ROW * rows)
    if len(run.tasks) > 1 or sweep.address or sweep.cpus_per_trial or sweep.workers:
        return placement
    return widen_for_short_budget(placement, run.task(), hardware, budget.left())


def _model_memory(space: Space) -> int:
    """The most bytes that a trial needs for its pretrained model."""

    def needed(arm: Arm) -> int:
        each = BYTES_PER_READ_WEIGHT if get_family(arm.family).reads_only else BYTES_PER_TUNED_WEIGHT
        return each * arm.workload.backbone.weights_per_token if arm.model else 0

    return max(map(needed, [*space.arms.values(), *(recipe.arm for recipe in space.recipes)]), default=0)


def add_model(task: TaskFolder, name: str, budget: Budget, progress: Progress) -> Backbone:
    folder = task.run / "backbones" / folder_name(name)
    if not folder.exists():
        with budget.paused():
            source = download(name, lambda: progress.say(f"Downloading {name} (outside the budget)"))
        add_backbone(name, source, folder)
    backbone = Backbone.load(folder)
    rows, lengths = sample(task.data), max_lengths(task.settings, name, backbone)
    tokens = measure(task.data, backbone, lengths[-1])
    task.plan.backbones[name], task.plan.tokens[folder.name] = folder.name, tokens
    progress.say(f"Model: {name}; {tokens:.0f} tokens a row, {cuts(backbone, rows, lengths)}")
    if warning := unreadable(name, backbone, rows, lengths[-1]):
        progress.warn(warning)
    return backbone
