"""Test score of `auto` beside the best single trial's, on five real tasks and three seeds.

Usage: TUNERY_DATA=FOLDER python benchmarks/ensemble_gain.py OUT
Trials are counted, not timed, so the result does not depend on the machine's speed. A second call resumes.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import tunery
from tunery.sweep import dump_sweep

DATA = Path(os.environ["TUNERY_DATA"])
IRONY = {"data": "train_text", "labels": "train_labels", "test": "test_text", "test_labels": "test_labels"}
TASKS = [
    {"name": "irony", **{key: str(DATA / f"irony/{file}.txt") for key, file in IRONY.items()}, "delimiter": "none"},
    {"name": "phrasebank", "data": str(DATA / "phrasebank/Sentences_50Agree.txt"), "delimiter": "@", "label": 2},
    {
        "name": "stsb",
        "data": str(DATA / "stsb/stsb-en-train.csv"),
        "text": 1,
        "pair": 2,
        "label": 3,
        "regression": True,
    },
    {"name": "comve-a", "data": "comve-a"},
    {"name": "stance", "data": "perspectrum-stance-original"},
]
SEARCH = {"models": "sentence-transformers/all-MiniLM-L6-v2", "trials": 5, "max_rows": 1500}


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    sweep = out / "sweep.yaml"
    sweep.write_text(dump_sweep(SEARCH | {"parameters": {"epochs": 2}, "tasks": TASKS}))
    rows = []
    for seed in range(3):
        run = tunery.run(sweep, seed=seed, split_seed=seed, out=out / f"seed{seed}")
        for task in run.summary()["tasks"]:
            scores = {"auto": task["test"], "best single": task["best_single"]["test"]}
            rows.append({"task": task["name"], "metric": task["metric"], "seed": seed, **scores})
    table = pd.DataFrame(rows).assign(gain=lambda it: it["auto"] - it["best single"])
    print(table.sort_values(["task", "seed"]).round(3).to_string(index=False))
    print(f"Mean gain {table.gain.mean():+.4f}, standard error {table.gain.sem():.4f}; {(table.gain < 0).sum()} losses")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
