"""What selection reports when every candidate is pure noise, so that the truth is chance (0.5).

python benchmarks/selection_noise.py
"""

import numpy as np
from selection_trials import classes, noise

from tunery.selection.choose import select
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score

SEEDS = 20
METRIC = get_metric("accuracy", classes(2))


def scores(seed: int, trials: int, rows: int, checkpoints: int) -> tuple[float, float]:
    """The naive best trial's score, and the reported one. A trial keeps its checkpoint of highest adjusted score."""
    rng = np.random.default_rng(seed)
    targets = np.arange(rows) % 2
    candidates = [
        max((noise(rng, rows, 2) for _ in range(checkpoints)), key=lambda each: adjusted_score(METRIC, targets, each))
        for _ in range(trials)
    ]
    naive = max(METRIC(targets, candidate) for candidate in candidates)
    return naive, select(candidates, targets, np.arange(rows), METRIC, seed=seed).validation


if __name__ == "__main__":
    print(f"| trials | rows | checkpoints | naive best | reported | (mean ± standard error of {SEEDS} seeds)")
    for trials, rows in [(200, 300), (10, 300), (10, 2000)]:
        for checkpoints in (1, 20):
            results = np.array([scores(seed, trials, rows, checkpoints) for seed in range(SEEDS)])
            cells = [f"{each.mean():.3f} ± {each.std(ddof=1) / SEEDS**0.5:.3f}" for each in results.T]
            print(f"| {trials} | {rows} | {checkpoints} |", " | ".join(cells), "|", flush=True)
