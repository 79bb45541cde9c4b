"""How far apart two trials' validation scores must be before the better one can be told."""

from statistics import median

import numpy as np

from tunery.selection.ranking import adjusted_inputs
from tunery.selection.resampling import CLEAR, affordable_rows, deal_for_validation, leave_one_out, standard_error
from tunery.store.ledger import Trial
from tunery.store.task_folder import TaskFolder

BLOCKS = 30
MOST_RIVALS = 6
MOST_CELLS = 10_000_000  # of the rivals' predictions together, which are read from disk


def noise(task: TaskFolder, ranked: list[Trial]) -> float | None:
    """Two standard errors of the difference between the best trial and another, on the same rows.

    It is the median over rivals from all along the ranking. None without a rival.
    """
    if len(ranked) < 2:
        return None
    metric, (targets, groups) = task.metric, task.data.problem.truth(task.selection_rows)
    count = max(1, min(MOST_RIVALS, len(ranked) - 1, MOST_CELLS // (len(targets) * metric.problem.width)))
    rivals = [ranked[n] for n in np.linspace(1, len(ranked) - 1, count).round().astype(int)]
    rows = affordable_rows(len(targets), metric.problem.width)
    blocks = deal_for_validation(groups[rows], BLOCKS, np.random.default_rng(0), targets[rows])
    stored = [it for trial in (ranked[0], *rivals) if (it := task.validation_predictions(trial)) is not None]
    if len(stored) < 2 or not blocks.max():
        return None
    adjusted = (adjusted_inputs(metric, targets[rows], it[rows]) for it in stored)
    best, *others = (metric.on_subsets(targets[rows], it, blocks, leave_one_out(blocks)) for it in adjusted)
    # A sample of the rows is noisier than all of them.
    return CLEAR * median(standard_error(best - other) for other in others) * (len(blocks) / len(targets)) ** 0.5
