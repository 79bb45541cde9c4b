"""The parts of a budget that are kept from the search."""

from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder

SEARCH_SHARE_WITH_REFIT = 0.4  # in a short search nearly every trial is a member, and refits have more rows
LOADING_SECONDS = 4


def closing_seconds(run: RunFolder, budget: float) -> float:
    """Kept back for selection, export, the report and MLflow."""
    return 1 + sum(_seconds_to_conclude(task, budget) for task in run.tasks.values())


def _seconds_to_conclude(task: TaskFolder, budget: float) -> float:
    """Selection's work grows with the cells, up to its sample of them, and with the trials that the budget buys."""
    width = task.data.problem.width
    selected, tested = len(task.selection_rows) * width, len(task.data.frames["test"]) * width
    selection = min(selected / 25_000, 3 + 0.05 * budget)
    # A model that replaces a working one is loaded first.
    loading = LOADING_SECONDS if task.plan.backbones and task.outcome() else 0
    return 1 + selection + loading + (selected + tested) / 15_000_000  # the last is for the few passes over every row
