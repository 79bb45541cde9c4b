"""Training rows a second: tunery's loop beside transformers with dynamic padding, and with length grouping too.

Usage: python benchmarks/training_speed.py DATA [--model NAME] [--threads N] [--text COLUMN] [--label COLUMN]
All train every weight of the same model, with fused AdamW, clipping and a head on the first token.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.trainer_pt_utils import get_length_grouped_indices

from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.store.backbones import add_backbone, download
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.precision import has_bfloat16, reduced_precision
from tunery_trainables.examples import Example
from tunery_trainables.families.finetune import Finetune
from tunery_trainables.problems.base import Problem
from tunery_trainables.training import loop as training
from tunery_trainables.training.steps.supervised import Supervised

CPU = torch.device("cpu")
BATCH, ROWS, TURNS = 16, 512, 4
WARM_UP = {"bfloat16": 512, "float32": 48}  # rows; in bfloat16 each new shape compiles a kernel
Step = Callable[[np.ndarray], None]


def transformers_step(source: Path, problem: Problem, rows: list[Example]) -> Step:
    model = AutoModelForSequenceClassification.from_pretrained(source, num_labels=problem.width).train()
    tokenizer, optimizer = (
        AutoTokenizer.from_pretrained(source),
        torch.optim.AdamW(model.parameters(), 2e-5, fused=True),
    )
    encoded = [tokenizer(*row.segments, truncation=True, max_length=256) for row in rows]
    targets = torch.from_numpy(problem.targets(rows))

    def step(batch: np.ndarray) -> None:
        optimizer.zero_grad()
        with reduced_precision(CPU):
            loss = model(**tokenizer.pad([encoded[n] for n in batch], return_tensors="pt"), labels=targets[batch]).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return step


def tunery_loop(backbone: Backbone, problem: Problem, rows: list[Example]) -> training.Training:
    model = Finetune(problem, {"pooling": "cls", "batch_size": BATCH}, backbone)
    next(model.fit(rows, rows[:1], seed=0, deadline=0))  # builds the network, and stops after one step
    return model.training


def each_ones_batches(loop: training.Training, rows: np.ndarray) -> dict[str, list[np.ndarray]]:
    """The same rows, batched as each contender would batch them."""
    grouped = get_length_grouped_indices(loop.rows.lengths[rows].tolist(), BATCH, mega_batch_mult=50)
    some = loop.objective.train.take(rows)
    ours = Supervised(loop.objective.problem, loop.config, some).batches(seed=0)
    return {
        "dynamic padding": list(rows.reshape(-1, BATCH)),
        "length grouping": list(rows[grouped].reshape(-1, BATCH)),
        "tunery": [rows[batch] for batch in islice(ours, len(rows) // BATCH)],
    }


def rates(steps: dict[str, Step], batches: dict[str, list[np.ndarray]]) -> dict[str, float]:
    """They take turns, so that a noisy machine slows all alike."""
    seconds = dict.fromkeys(steps, 0.0)
    for turn in range(TURNS):
        for name, step in steps.items():
            began = time.perf_counter()
            for batch in batches[name][turn::TURNS]:
                step(batch)
            seconds[name] += time.perf_counter() - began
    return {name: BATCH * len(batches[name]) / seconds[name] for name in steps}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--threads", type=int, default=1)
    for name in ("text", "pair", "label", "labels", "delimiter"):
        parser.add_argument(f"--{name}")
    settings = {name: value for name, value in vars(parser.parse_args()).items() if value}
    torch.set_num_threads(settings.pop("threads"))
    source = download(name := settings.pop("model"), lambda: None)
    data = prepare(DataSettings(**settings))
    rows = data.examples("train")
    shuffled = np.random.default_rng(0).permutation(len(rows))

    with tempfile.TemporaryDirectory() as folder:
        add_backbone(name, source, Path(folder, "backbone"))
        for precision in ["bfloat16"] * has_bfloat16(CPU) + ["float32"]:
            os.environ["TUNERY_FLOAT32"] = "1" if precision == "float32" else ""
            loop = tunery_loop(Backbone.load(Path(folder, "backbone")), data.problem, rows)
            theirs = transformers_step(source, data.problem, rows)
            steps = {"dynamic padding": theirs, "length grouping": theirs, "tunery": loop.step}
            warm_up = WARM_UP[precision]
            rates(steps, each_ones_batches(loop, shuffled[:warm_up]))
            found = rates(steps, each_ones_batches(loop, shuffled[warm_up : warm_up + ROWS]))
            cells = [f"{name} {rate:.1f} ({found['tunery'] / rate:.2f}x)" for name, rate in found.items()]
            print(f"{precision}, {loop.rows.lengths.mean():.0f} tokens a row: {', '.join(cells)}")


if __name__ == "__main__":
    main()
