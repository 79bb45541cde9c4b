"""How often the 95% intervals hold the true value, in simulation.

python benchmarks/selection_coverage.py
"""

import numpy as np

from tunery.selection.estimates import compare, interval
from tunery.selection.metrics import get_metric
from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression

SAMPLES = 200
POPULATION = 200_000
CASES = [  # metric, class shares (none for numbers), the models' signal
    ("accuracy", [0.5, 0.5], 3.0),
    ("macro_f1", [0.9, 0.1], 2.0),
    ("macro_f1", [0.05] * 20, 3.0),
    ("balanced_accuracy", [0.8, 0.15, 0.05], 2.5),
    ("f1", [0.9, 0.1], 2.0),
    ("mcc", [0.7, 0.3], 2.0),
    ("roc_auc", [0.8, 0.2], 2.5),
    ("log_loss", [0.5, 0.3, 0.2], 2.5),
    ("spearman", [], 2.0),
    ("rmse", [], 2.0),
]
SHAPES = [(30, 1), (300, 1), (60, 5)]  # groups, and rows in each


def draw(
    rng: np.random.Generator, shares: list[float], signal: float, groups: int, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Targets, two models' predictions and groups. A group's rows share their target and most noise."""
    group = np.repeat(np.arange(groups), size)
    width = len(shares) or 1
    shared = 0.9 * rng.normal(size=(groups, width))[group]
    noises = [shared + own * rng.normal(size=shared.shape) for own in (0.4, 0.7)]
    if not shares:
        targets = signal * rng.normal(size=groups)[group]
        first, second = (targets[:, None] + noise for noise in noises)
    else:
        targets = rng.choice(width, groups, p=shares)[group]
        logits = signal * signal * np.eye(width)[targets] + np.log(shares)
        first, second = (softmax(logits + signal * noise) for noise in noises)
    return targets, first.astype(np.float32), second.astype(np.float32), group


def coverage(name: str, shares: list[float], signal: float, groups: int, size: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    problem = Classification(tuple(map(str, range(len(shares))))) if shares else Regression()
    metric = get_metric(name, problem)
    truth = compare(metric, *draw(rng, shares, signal, POPULATION, 1))
    held = []
    for _ in range(SAMPLES):
        targets, first, second, group = draw(rng, shares, signal, groups, size)
        low, high = interval(metric, targets, first, group)
        paired = compare(metric, targets, first, second, group)
        held.append((low <= truth.first <= high, paired.low <= truth.difference <= paired.high))
    return tuple(np.mean(held, axis=0))


if __name__ == "__main__":
    print("Coverage of the score / of the paired difference, for (groups, rows in each):", *SHAPES)
    for name, shares, signal in CASES:
        cells = ["{:.0%} / {:.0%}".format(*coverage(name, shares, signal, *shape)) for shape in SHAPES]
        print(f"| {name} | {len(shares) or ''} |", " | ".join(cells), "|", flush=True)
