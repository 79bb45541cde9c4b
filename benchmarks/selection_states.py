"""How often a fit keeps a state that is truly worse than its best, on simulated training curves.

python benchmarks/selection_states.py
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from selection_trials import classes

from tunery.selection.metrics import Metric, get_metric
from tunery.selection.ranking import adjusted_score, keeps_new_state
from tunery_trainables.decisions.calibration import softmax

FITS = 200
SHARED_NOISE = 0.8
CLOSE = 0.1  # a state with at most this much more noise than the best is as good
CURVES = {  # each state's own noise, and its confidence
    "a far better later state": [(1.1, 0.5), (0.6, 1.5)],
    "a better, over-confident later state": [(0.8, 0.8), (0.6, 2.5)],
    "six states that improve": [(1.6, 0.4), (1.1, 0.7), (0.8, 1), (0.68, 1.4), (0.62, 2), (0.6, 2.5)],
    "an overfitted later state": [(0.6, 1), (1.1, 3)],
    "seven states that overfit slowly": [(0.9, 0.6), (0.6, 1), (0.7, 1.5), (0.8, 2), (0.9, 2.5), (1, 3), (1.1, 3)],
}
Curve = Sequence[tuple[float, float]]
Rule = Callable[[Metric, np.ndarray, np.ndarray, np.ndarray], bool]


def simulate(rng: np.random.Generator, curve: Curve, rows: int, width: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """States see the true class through the row's noise and their own, which drifts. Some fits have class weights."""
    shares = rng.dirichlet(np.full(width, 3.0))
    targets = rng.choice(width, rows, p=shares)
    signal = rng.uniform(1.6, 2.8) + np.log(width / 2) / 2
    shared = signal * np.eye(width)[targets] + SHARED_NOISE * rng.normal(size=(rows, width))
    prior = np.log(shares) * (rng.uniform(0, 1) if rng.random() < 0.4 else 1)
    own, states = rng.normal(size=(rows, width)), []
    for noise, confidence in curve:
        own = (own + rng.normal(size=(rows, width))) / np.sqrt(2)
        logits = signal * (shared + noise * own) / (SHARED_NOISE**2 + noise**2) + prior + 0.4 * rng.normal(size=width)
        states.append(softmax(confidence * logits).astype(np.float32))
    return targets, states


def by_score(score: Callable, metric: Metric, targets: np.ndarray, best: np.ndarray, new: np.ndarray) -> bool:
    return score(metric, targets, new) >= score(metric, targets, best)


RULES: dict[str, Rule] = {
    "plain score": partial(by_score, Metric.gain),
    "adjusted score": partial(by_score, adjusted_score),
    "keeps_new_state": keeps_new_state,
}


def keeps_worse(rule: Rule, curve: Curve, rows: int, seed: int) -> bool:
    width = [2, 3, 4, 10][seed % 4]
    targets, states = simulate(np.random.default_rng(seed), curve, rows, width)
    metric, kept = get_metric("macro_f1", classes(width)), 0
    for new in range(1, len(states)):
        if rule(metric, targets, states[kept], states[new]):
            kept = new
    return curve[kept][0] > min(curve)[0] + CLOSE + 1e-9


if __name__ == "__main__":
    print(f"Share of {FITS} fits that keep a worse state, under macro-F1")
    print("| curve | validation rows |", " | ".join(RULES), "|")
    for name, curve in CURVES.items():
        for rows in (30, 60, 1000):
            shares = [np.mean([keeps_worse(it, curve, rows, seed) for seed in range(FITS)]) for it in RULES.values()]
            print(f"| {name} | {rows} |", " | ".join(f"{share:.0%}" for share in shares), "|", flush=True)
