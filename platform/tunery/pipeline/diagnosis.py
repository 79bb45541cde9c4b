"""What a user should be told about how the search went."""

import platform
import re
from itertools import groupby
from pathlib import Path

from tunery.common.budget import Budget, spell
from tunery.data.wording import counted
from tunery.pipeline.outlook import assess
from tunery.report.progress import Progress
from tunery.search.hardware import local_cores
from tunery.search.placement import Placement
from tunery.search.space import searched_families
from tunery.store.review import Outlook, save_review
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery_trainables.family import get_family


def explain_failure(task: TaskFolder) -> str:
    """Why a task has no model."""
    ended = [trial for trial in task.trials() if trial.ended]
    if not ended:
        return f"No trial of {task.name} finished. Run the same command with --out {task.run} to go on."
    if failed := next((trial for trial in ended if trial.state == "failed"), None):
        return f"No trial of {task.name} succeeded. The first error: {failed.error} (see {task.run / 'ray.log'})"
    return f"Every trial of {task.name} diverged or learnt nothing. Check the labels and the learning rate."


def explain_overtime(task: TaskFolder, seconds: float) -> str:
    """Why the wait for a task's first trial was given up."""
    if running := next((trial for trial in task.trials() if trial.state == "running"), None):
        what = f"The first trial of {task.name} ({task.describe(running)}) had not ended"
    else:
        what = f"No trial of {task.name} had started"
    return (
        f"{what} {spell(seconds)} after the budget ran out, so the search was stopped. If it is only slow, "
        f"resume with --out {task.run} and a larger --budget. If it hangs, see {task.run / 'ray.log'}."
    )


def review(run: RunFolder, placement: Placement, budget: Budget, progress: Progress, cut_short: bool) -> list[str]:
    """Give the run's warnings, write down its outlook, and return those that are faults."""
    faults, outlooks = [], {}
    for name, task in run.tasks.items():
        prefix = f"{name}: " if len(run.tasks) > 1 else ""
        failed = sorted((trial for trial in task.trials() if trial.state == "failed"), key=task.describe)
        for kind, group in groupby(failed, task.describe):
            trials = list(group)
            faults.append(f"{prefix}{len(trials)} trial(s) of {kind} failed: {trials[0].error}")
        if any(trial.usable for trial in task.trials()):
            outlooks[name] = _outlook(run, task, placement, budget, cut_short)
            for note in _left_out(task, outlooks[name]):
                progress.warn(prefix + note)
        if (outcome := task.outcome()) and task.settings.refit and not outcome["refitted"]:
            progress.warn(f"{prefix}The refit did not finish, so it is not used. Resume with a larger --budget.")
    save_review(run, None if run.manifest["sweep"]["address"] else _machine(), outlooks)
    for fault in faults:
        progress.warn(fault)
    if budget.used() > 1.1 * budget.seconds and any(t.ended_at > budget.seconds for t in run.ledger.trials()):
        progress.warn(f"The budget of {spell(budget.seconds)} was too short for a first model, so the run took longer.")
    return faults


def _outlook(run: RunFolder, task: TaskFolder, placement: Placement, budget: Budget, cut_short: bool) -> Outlook:
    if cut_short:
        return Outlook(True, "The search did not get to its end, so resuming it may help.")
    return assess(run, task, placement, budget)


def _left_out(task: TaskFolder, outlook: Outlook) -> list[str]:
    """Recipes, or else fine-tuning, for which the budget had no room."""
    if not outlook.budget or outlook.trials:
        return []
    ended = [trial for trial in task.trials() if trial.ended]
    names = {trial.name for trial in ended}
    missed = [f"The recipe {recipe.name}" for recipe in task.settings.recipes if recipe.name not in names]
    tuning = {family for family in searched_families(task.settings) if get_family(family).anytime}
    if not missed and tuning and not any(trial.family in tuning for trial in ended):
        missed = ["Fine-tuning"]
    return [f"{what} did not fit into the time. Resume with --budget {outlook.budget}." for what in missed]


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.+)", cpuinfo.read_text(), re.M) if cpuinfo.exists() else None
    processor = found[1] if found else platform.processor() or platform.machine()
    return f"{counted(local_cores(), 'core')} of {' '.join(processor.split())}"
