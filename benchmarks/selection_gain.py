"""Test macro-F1 of each method over the trial with the best validation score, on simulated searches.

python benchmarks/selection_gain.py
"""

import numpy as np
from selection_trials import simulate

from tunery.selection.choose import METHODS, select
from tunery.selection.metrics import get_metric

SEARCHES = 40
TEST_ROWS = 10_000


def gains(seed: int, trials: int, rows: int) -> list[float]:
    width = [2, 3, 4, 10][seed % 4]
    problem, targets, candidates = simulate(np.random.default_rng(seed), trials, rows + TEST_ROWS, width)
    metric = get_metric("macro_f1", problem)
    validation, test = [each[:rows] for each in candidates], [each[rows:] for each in candidates]
    naive = test[np.argmax([metric(targets[:rows], each) for each in validation])]
    chosen = [select(validation, targets[:rows], np.arange(rows), metric, method) for method in METHODS]
    blended = [each.decision.scores(each.blend([test[member] for member in each.members])) for each in chosen]
    return [metric(targets[rows:], each) - metric(targets[rows:], naive) for each in blended]


if __name__ == "__main__":
    print(f"Mean gain in points, and in brackets the losses among {SEARCHES} searches")
    print("| trials | validation rows |", " | ".join(METHODS), "|")
    for trials, rows in [(4, 300), (15, 300), (4, 2000), (30, 2000)]:
        results = np.array([gains(seed, trials, rows) for seed in range(SEARCHES)])
        cells = [f"{100 * each.mean():+.1f} ({(each < 0).sum()})" for each in results.T]
        print(f"| {trials} | {rows} |", " | ".join(cells), "|", flush=True)
