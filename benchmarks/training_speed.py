"""Training rows a second: tunery's loop beside transformers with dynamic padding.

Usage: python benchmarks/training_speed.py DATA [--model NAME] [--threads N] [--text COLUMN] [--label COLUMN]
Both train every weight of the same model, with fused AdamW, clipping and a head on the first token.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.store.backbones import add_backbone, download
from tunery_trainables import training
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Example, Problem
from tunery_trainables.families.finetune import Finetune
from tunery_trainables.precision import has_bfloat16, reduced_precision

CPU = torch.device("cpu")
BATCH, WARM_UP, STEPS, ROUNDS = 16, 20, 15, 5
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


def compare(steps: dict[str, Step], batches: list[np.ndarray]) -> dict[str, float]:
    """Each meets the same batches, in turns, so that a noisy machine slows both alike."""
    rates: dict[str, list[float]] = {name: [] for name in steps}
    for start in (0, *range(WARM_UP, WARM_UP + STEPS * ROUNDS, STEPS)):
        turn = batches[start : start + (STEPS if start else WARM_UP)]
        for name, step in steps.items():
            began = time.perf_counter()
            for batch in turn:
                step(batch)
            rates[name].append(sum(map(len, turn)) / (time.perf_counter() - began))
    return {name: median(found[1:]) for name, found in rates.items()}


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
    batches = list(shuffled[: len(rows) // BATCH * BATCH].reshape(-1, BATCH))

    with tempfile.TemporaryDirectory() as folder:
        add_backbone(name, source, Path(folder, "backbone"))
        for precision in ["bfloat16"] * has_bfloat16(CPU) + ["float32"]:
            os.environ["TUNERY_FLOAT32"] = "1" if precision == "float32" else ""
            loop = tunery_loop(Backbone.load(Path(folder, "backbone")), data.problem, rows)
            steps = {"transformers": transformers_step(source, data.problem, rows), "tunery": loop.step}
            theirs, ours = compare(steps, batches).values()
            rates = f"transformers {theirs:.1f}, tunery {ours:.1f}, {ours / theirs:.2f}x"
            print(f"{precision}, {loop.rows.lengths.mean():.0f} tokens a row: {rates}")


if __name__ == "__main__":
    main()
