"""Time and memory of selection and of the estimates. Candidates are memory-mapped, as in a run folder.

OMP_NUM_THREADS=1 python benchmarks/selection_speed.py
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from selection_trials import simulate

from tunery.selection.choose import select
from tunery.selection.estimates import compare, interval
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def selection(trials: int, rows: int, width: int) -> None:
    problem, targets, candidates = simulate(np.random.default_rng(0), trials, rows, width)
    with tempfile.TemporaryDirectory() as folder:
        for trial in range(trials):
            np.save(f"{folder}/{trial}.npy", candidates[trial])
            candidates[trial] = np.load(f"{folder}/{trial}.npy", mmap_mode="r")
        call = partial(select, candidates, targets, np.arange(rows), get_metric(None, problem))
        taken = seconds(call)
        tracemalloc.start()  # in a run of its own, as tracing slows the work
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    print(f"select, {trials} x {rows} x {width}: {taken:.2f} s, {peak / 1e6:.0f} MB allocated", flush=True)


def estimates(name: str, rows: int) -> None:
    problem, targets, (first, second) = simulate(np.random.default_rng(0), 2, rows, 10)
    metric, groups = get_metric(name, problem), np.arange(rows)
    calls = [
        partial(adjusted_score, metric, targets[:1000], first[:1000]),
        partial(interval, metric, targets, first, groups),
        partial(compare, metric, targets, first, second, groups),
    ]
    line = "{}: adjusted_score on 1000 rows {:.4f} s; on {rows} rows, interval {:.2f} s and compare {:.2f} s"
    print(line.format(name, *map(seconds, calls), rows=rows), flush=True)


if __name__ == "__main__":
    for shape in [(15, 1000, 4), (200, 10_000, 10), (200, 10_000, 100)]:
        selection(*shape)
    for name in ("macro_f1", "roc_auc"):
        estimates(name, 150_000)
