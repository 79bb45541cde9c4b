"""How often the promotion gate lets an equal, a better and a worse model through, in simulation.

python benchmarks/gate.py
"""

from contextlib import suppress

import numpy as np
from scipy.special import ndtri

from tunery.common.errors import PromotionRefused
from tunery.selection.metrics import get_metric
from tunery.tracking.gate import judge
from tunery_trainables.problems.classification import Classification

SAMPLES = 1000
ACCURACY = 0.85  # the holder's. Classes are equally likely, so macro-F1 is the same
CORRELATION = 0.9  # of how hard the two models find a row: equal ones differ in being right on 8% of the rows
GAINS = {"equal": 0.0, "3 points better": 0.03, "3 points worse": -0.03}


def answers(rng: np.random.Generator, classes: int, rows: int, gain: float) -> list[np.ndarray]:
    """The targets, the challenger's answers and the holder's. Where both err, they err alike."""
    targets = rng.integers(classes, size=rows)
    wrong = (targets + rng.integers(1, classes, size=rows)) % classes
    hardness = rng.multivariate_normal([0, 0], [[1, CORRELATION], [CORRELATION, 1]], size=rows)
    right = hardness < ndtri([ACCURACY + gain, ACCURACY])
    return [targets, *(np.eye(classes, dtype=np.float32)[np.where(each, targets, wrong)] for each in right.T)]


def pass_rate(classes: int, rows: int, gain: float) -> float:
    rng = np.random.default_rng(0)
    metric = get_metric("macro_f1", Classification(tuple(map(str, range(classes)))))
    passed = 0
    for _ in range(SAMPLES):
        targets, challenger, holder = answers(rng, classes, rows, gain)
        with suppress(PromotionRefused):
            judge(metric, targets, challenger, holder, np.arange(rows))
            passed += 1
    return passed / SAMPLES


if __name__ == "__main__":
    print("| classes | rows |", " | ".join(GAINS), "|\n" + "|---" * (len(GAINS) + 2) + "|")
    for classes in (2, 50):
        for rows in (100, 500, 2000):
            rates = [f"{pass_rate(classes, rows, gain):.0%}" for gain in GAINS.values()]
            print(f"| {classes} | {rows:,} |", " | ".join(rates), "|", flush=True)
