"""What a user should be told about how the search went."""

import math
from itertools import groupby

from tunery.common.budget import Budget, spell
from tunery.report.progress import Progress
from tunery.search import costs
from tunery.search.placement import Placement
from tunery.search.planning import space_of
from tunery.search.space import Candidate
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import Sizes, TaskFolder
from tunery_trainables.family import get_family

START_UP_SECONDS = 30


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
    """Give the run's warnings, and return those that are faults."""
    faults = []
    for name, task in run.tasks.items():
        prefix = f"{name}: " if len(run.tasks) > 1 else ""
        failed = sorted((trial for trial in task.trials() if trial.state == "failed"), key=task.describe)
        for kind, group in groupby(failed, task.describe):
            trials = list(group)
            faults.append(f"{prefix}{len(trials)} trial(s) of {kind} failed: {trials[0].error}")
        for note in [] if cut_short else _left_out(task, placement):
            progress.warn(prefix + note)
        if (outcome := task.outcome()) and task.settings.refit and not outcome["refitted"]:
            progress.warn(f"{prefix}The refit did not finish, so it is not used. Resume with a larger --budget.")
    for fault in faults:
        progress.warn(fault)
    if budget.used() > 1.1 * budget.seconds and any(t.ended_at > budget.seconds for t in run.ledger.trials()):
        progress.warn(f"The budget of {spell(budget.seconds)} was too short for a first model, so the run took longer.")
    return faults


def _left_out(task: TaskFolder, placement: Placement) -> list[str]:
    """Recipes and fine-tuning for which the budget had no room, with a budget that would."""
    trials = [trial for trial in task.trials() if trial.ended]
    if not trials or len(trials) >= (task.settings.trials or math.inf):
        return []
    space, tried = space_of(task, placement), {trial.origin for trial in trials}
    missed = {f"The recipe {recipe.name}": [recipe] for recipe in space.recipes if recipe.origin not in tried}
    if not any(get_family(trial.family).anytime for trial in trials):
        missed["Fine-tuning"] = [start for start in space.starts if get_family(start.arm.family).anytime]
    notes = []
    for what, candidates in missed.items():
        if candidates:
            seconds = min(_least_seconds(candidate, task.sizes()) for candidate in candidates)
            enough = 60 * math.ceil((1.5 * seconds + START_UP_SECONDS + max(t.ended_at for t in trials)) / 60)
            notes.append(f"{what} did not fit into the time. About --budget {spell(enough)} would have room for it.")
    return notes


def _least_seconds(candidate: Candidate, sizes: Sizes) -> float:
    estimate = costs.by_formula(candidate.arm, candidate.config, sizes)
    share = 1 if candidate.name else min(1, 2 * costs.least_share(candidate.config, sizes.train))
    return estimate._replace(training=estimate.training * share).total
