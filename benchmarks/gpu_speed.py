"""Training rows a second and trials an hour on one GPU: tunery beside three ways of using Trainer.

Usage: PYTHONPATH=trainables python benchmarks/gpu_speed.py [--shapes base large] [--tasks comve] [--device cpu]
It needs only tunery_trainables, torch, transformers and accelerate. Models are random, and rows are random tokens of
the real tasks' lengths. Each contender runs trials in processes of its own: the first trial is timed apart, since it
also compiles. A trial loads the pretrained weights, trains every layer and predicts its validation rows.
"""

import argparse
import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.tokens import Tokens, starts_of
from tunery_trainables.examples import Example
from tunery_trainables.families.finetune import Finetune
from tunery_trainables.problems.classification import Classification

SHAPES = {"minilm": (384, 6, 12), "base": (768, 12, 12), "large": (1024, 24, 16)}  # width, layers, heads
VOCABULARY, PAD = 30_000, 1
# The training sequences' lengths in RoBERTa's tokens, at these percentiles. CLAIRE's include the context.
PERCENTILES = [0, 10, 30, 50, 70, 90, 99, 100]
LENGTHS = {"comve": [6, 8, 10, 11, 13, 15, 20, 28], "claire": [7, 36, 54, 65, 76, 93, 131, 245]}
VALIDATION_SHARE = 0.1


class Job(NamedTuple):
    model: Path
    task: str
    rows: int
    batch: int
    device: str

    def sequences(self) -> list[np.ndarray]:
        """The training rows, then the validation rows."""
        random, count = np.random.default_rng(0), round(self.rows * (1 + VALIDATION_SHARE))
        lengths = np.interp(random.uniform(0, 100, count), PERCENTILES, LENGTHS[self.task]).round().astype(int)
        return [(random.zipf(1.2, length) % (VOCABULARY - 2) + 2).astype(np.int32) for length in lengths]


def save_model(shape: str, folder: Path) -> None:
    from transformers import RobertaConfig, RobertaModel

    width, depth, heads = SHAPES[shape]
    sizes = {"hidden_size": width, "num_hidden_layers": depth, "num_attention_heads": heads}
    RobertaModel(RobertaConfig(vocab_size=VOCABULARY, intermediate_size=4 * width, **sizes)).save_pretrained(folder)
    Backbone(folder, shape, "", width, depth, 12 * width**2 * depth, 256, 0, PAD, False, []).save()


def tunery_trial(job: Job) -> None:
    sequences = job.sequences()

    class OnRandomTokens(Finetune):
        def tokens(self, examples: Sequence[Example]) -> Tokens:
            chosen = [sequences[int(example.id)] for example in examples]
            ids, lengths = np.concatenate(chosen), np.array([len(it) for it in chosen])
            return Tokens(ids, 0 * ids, 0 * ids, lengths, starts_of(lengths), lengths < 0)

    rows = [Example(str(number), ("",), number % 2) for number in range(len(sequences))]
    config = {"epochs": 1, "batch_size": job.batch, "pooling": "cls", "validate_every": job.rows}
    model = OnRandomTokens(Classification(("a", "b")), config, Backbone.load(job.model), job.device)
    list(model.fit(rows[: job.rows], rows[job.rows :], seed=0, deadline=math.inf))


def trainer_trial(job: Job, compiled: bool = False) -> None:
    import transformers

    def padded(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        ids = torch.nn.utils.rnn.pad_sequence([row["input_ids"] for row in rows], True, PAD)
        return {"input_ids": ids, "attention_mask": ids != PAD, "labels": torch.tensor([it["labels"] for it in rows])}

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    rows = [{"input_ids": torch.tensor(ids).long(), "labels": n % 2} for n, ids in enumerate(job.sequences())]
    with tempfile.TemporaryDirectory() as out:
        arguments = transformers.TrainingArguments(
            out,
            num_train_epochs=1,
            per_device_train_batch_size=job.batch,
            per_device_eval_batch_size=128,
            bf16=True,
            use_cpu=job.device == "cpu",
            optim="adamw_torch_fused",
            torch_compile=compiled,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        model = transformers.AutoModelForSequenceClassification.from_pretrained(job.model)
        trainer = transformers.Trainer(model, arguments, padded, rows[: job.rows])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        trainer.predict(rows[job.rows :])


def compiled_trainer_trial(job: Job) -> None:
    trainer_trial(job, compiled=True)


def two_trials(trial: Callable[[Job], None], job: Job, together: Any) -> list[float]:
    torch.set_num_threads(1)
    seconds = []
    for _ in range(2):
        together.wait()
        began = time.perf_counter()
        trial(job)  # it ends by copying predictions to the host, so the card has finished
        seconds.append(time.perf_counter() - began)
    return seconds


def measure(trial: Callable[[Job], None], job: Job, processes: int) -> tuple[float, float]:
    """Seconds for a first trial, and for a second, in each of several processes at once."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(processes, spawn) as pool:
        together = manager.Barrier(processes, timeout=200)
        futures = [pool.submit(two_trials, trial, job, together) for _ in range(processes)]
        first, second = np.max([future.result() for future in futures], axis=0)
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["base"])
    parser.add_argument("--tasks", nargs="+", choices=LENGTHS, default=["comve"])
    parser.add_argument("--rows", type=int, default=4096)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--sharing", type=int, default=4, help="processes on one card")
    parser.add_argument("--device", default="cuda", help="cpu only shows that the script runs")
    parser.add_argument("--no-compile", action="store_true", help="leave out the contender that takes longest")
    given = parser.parse_args()
    contenders = {
        "Trainer": (trainer_trial, 1),
        **({} if given.no_compile else {"Trainer, compiled": (compiled_trainer_trial, 1)}),
        f"Trainer, {given.sharing} at once": (trainer_trial, given.sharing),
        "tunery": (tunery_trial, 1),
        f"tunery, {given.sharing} at once": (tunery_trial, given.sharing),
    }
    print(torch.cuda.get_device_name() if given.device == "cuda" else given.device, "with torch", torch.__version__)
    print("| shape | task | contender | first trial, s | rows a second, warm | trials an hour |")
    for shape in given.shapes:
        with tempfile.TemporaryDirectory() as folder:
            save_model(shape, Path(folder))
            for task in given.tasks:
                job = Job(Path(folder), task, given.rows, given.batch, given.device)
                for name, (trial, processes) in contenders.items():
                    first, warm = measure(trial, job, processes)
                    hourly = processes * (1 + (3600 - first) / warm)  # the first trial's compiling is counted once
                    cells = shape, task, name, f"{first:.1f}", f"{processes * job.rows / warm:.0f}", f"{hourly:.0f}"
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
