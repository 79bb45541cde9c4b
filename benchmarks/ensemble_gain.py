"""Test score of `auto`, of the best single trial and of the compressed ensemble, on real tasks and three seeds.

Usage: TUNERY_DATA=FOLDER python benchmarks/ensemble_gain.py OUT [TASK]...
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


def main(out: Path, names: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    sweep, tasks = out / "sweep.yaml", [task for task in TASKS if task["name"] in names or not names]
    sweep.write_text(dump_sweep(SEARCH | {"parameters": {"epochs": 2}, "tasks": tasks}))
    rows = []
    for seed in range(3):
        run = tunery.run(sweep, seed=seed, split_seed=seed, out=out / f"seed{seed}")
        for task in run.summary()["tasks"]:
            small = out / f"seed{seed}-{task['name']}"
            compressed = tunery.Run(small) if small.exists() else tunery.compress(run, task=task["name"], out=small)
            scores = {"auto": task["test"], "best single": task["best_single"]["test"]}
            scores["compressed"] = compressed.summary()["tasks"][0]["test"]
            rows.append({"task": task["name"], "metric": task["metric"], "seed": seed, **scores})
    table = pd.DataFrame(rows)
    print(table.sort_values(["task", "seed"]).round(3).to_string(index=False))
    for first, second in (("auto", "best single"), ("compressed", "auto"), ("compressed", "best single")):
        gain = table[first] - table[second]
        print(f"{first} over {second}: {gain.mean():+.4f}, standard error {gain.sem():.4f}; {(gain < 0).sum()} losses")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
