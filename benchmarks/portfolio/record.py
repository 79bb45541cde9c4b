"""Records trials for replay: each one's predictions, curve and CPU time, and none of the rows' text.

Usage: TUNERY_DATA=FOLDER OMP_NUM_THREADS=1 python benchmarks/portfolio/record.py SET... [--entries NAME...]
Several may run at once. What is recorded already is skipped.
"""

import argparse
import json
import math
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from records import HERE, RECORDS, STEPS_PER_NAT
from sets import SETS

from tunery.common.budget import Budget
from tunery.execution.fitting import TrialRequest, TrialRun
from tunery.execution.tuning import task_rows
from tunery.pipeline.preparation import add_models, open_run, read_tasks
from tunery.report.progress import Progress
from tunery.search.evidence import Entry
from tunery.search.hardware import Hardware
from tunery.search.planning import space_of
from tunery.store.ledger import Trial
from tunery.sweep import load_sweep
from tunery_trainables.caching import forget_rows

LIKELIEST = 8  # classes of a row, whose probabilities are kept apart


def packed(predictions: np.ndarray) -> np.ndarray:
    if predictions.shape[1] > LIKELIEST:
        rest = predictions < np.sort(predictions)[:, -LIKELIEST, None]
        mean = (predictions * rest).sum(1, keepdims=True) / np.maximum(rest.sum(1, keepdims=True), 1)
        predictions = np.where(rest, mean, predictions)
    return np.clip(-STEPS_PER_NAT * np.log(predictions + 1e-30), 0, 255).round().astype(np.uint8)


def record(name: str, key: str, entry: dict, scratch: Path) -> None:
    model = entry.get("model")
    own = {entry["family"]: {"model": model} if model else {}}
    sweep = load_sweep(None, SETS[name].settings | {"families": own, "cpus_per_trial": 1, "name": "task"})
    run = open_run(scratch, sweep, *read_tasks(sweep, SETS[name].tables()))
    placement = add_models(run, sweep, Hardware.local(True), Budget(math.inf, time.time()), Progress(quiet=True))
    task = run.task()
    start = space_of(task, placement).starts[0]
    config, backbone = Entry(**entry).applied_to(start.config), task.plan.backbones.get(model)

    forget_rows()
    began, rows = time.process_time(), task_rows(task, sweep)
    trial = Trial(task.name, 0, entry["family"], backbone, config, seed=0)
    for update in TrialRun(TrialRequest(trial), rows, task.backbone(backbone), "cpu").updates():
        if update.fit:
            task.save_fit(trial, update.fit._replace(state=None))
    trial = replace(update.trial, seconds=round(time.process_time() - began, 2))

    folder = RECORDS / name
    validation, judging = task.validation_predictions(trial), task.test_predictions(trial)
    targets, groups = task.data.problem.truth(task.selection_rows)
    truth = {"targets": targets, "groups": np.unique(groups, return_inverse=True)[1]}
    truth |= {"judging": task.data.problem.targets(task.judged_rows)}
    truth |= {"train": np.bincount(task.data.problem.targets(task.data.examples("train")))}
    np.savez_compressed(folder / "truth.npz", **truth)
    facts = {"source": SETS[name].source, "metric": task.plan.metric, "english": task.data.english}
    facts |= {"labels": task.data.problem.labels, "sizes": task.sizes(), "segments": start.arm.workload.segments}
    (folder / "task.json").write_text(json.dumps(facts | {"tokens": task.plan.tokens[""]}))
    notes = {"trial": asdict(trial), "model": model, "tokens": start.arm.workload.tokens}
    notes = np.frombuffer(json.dumps(notes).encode(), np.uint8)
    np.savez_compressed(folder / f"{key}.npz", validation=packed(validation), judging=packed(judging), notes=notes)
    scores = trial.score, task.metric(truth["judging"], judging)
    print(f"{name} {key}: {trial.state}, {scores[0]:.3f} and {scores[1]:.3f} in {trial.seconds:.0f} s", flush=True)


def main() -> None:
    entries = json.loads((HERE / "entries.json").read_text())
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--entries", nargs="+", choices=entries, default=list(entries))
    given = parser.parse_args()
    for name in given.sets:
        (RECORDS / name).mkdir(parents=True, exist_ok=True)
        for key in given.entries:
            try:
                with FileLock(Path(tempfile.gettempdir(), f"record-{name}-{key}.lock"), timeout=0):
                    if not (RECORDS / name / f"{key}.npz").exists():
                        with tempfile.TemporaryDirectory() as scratch:
                            record(name, key, entries[key], Path(scratch))
            except Timeout:  # another process has it
                continue


if __name__ == "__main__":
    main()
