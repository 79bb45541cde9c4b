"""The one training loop."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tunery_trainables.examples import Problem
from tunery_trainables.family import Progress
from tunery_trainables.inference import Rows, infer
from tunery_trainables.losses import row_losses
from tunery_trainables.precision import reduced_precision
from tunery_trainables.schedules import Schedule, Shape
from tunery_trainables.weighting import WeightedConfig, row_weights

SORTED_BATCHES = 16  # rows are sorted by length within this many batches: less padding, still well mixed


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(WeightedConfig):
    learning_rate: float = field(default=5e-5, metadata={"gt": 0})
    batch_size: int = field(default=16, metadata={"ge": 1})
    epochs: float = field(default=3, metadata={"gt": 0})
    schedule: Shape = "linear"
    warmup: float = field(default=0.1, metadata={"ge": 0, "lt": 1})
    weight_decay: float = field(default=0.01, metadata={"ge": 0})
    label_smoothing: float = field(default=0.0, metadata={"ge": 0, "lt": 1})
    validate_every: int | None = field(default=None, metadata={"ge": 1})


class Labelled(NamedTuple):
    rows: Rows
    targets: np.ndarray


def training_loop(
    network: nn.Module,
    problem: Problem,
    training: Labelled,
    validation: Labelled,
    config: TrainingConfig,
    seed: int,
    deadline: float,
) -> Iterator[Progress]:
    """Train the network's unfrozen parameters, yielding its raw scores at each validation.

    When the plan would pass the deadline it is shortened, so the rate still decays to its end.
    """
    device = training.rows.device
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = _optimizer(parameters, config)
    schedule = Schedule(config.schedule, config.warmup)
    targets = torch.from_numpy(training.targets).to(device)
    weights = torch.from_numpy(row_weights(config.class_weights, problem, training.targets)).to(device)
    planned = math.ceil(config.epochs * math.ceil(len(targets) / config.batch_size))
    # Predicting a row costs about a third of training on one.
    check_steps = len(validation.rows) / config.batch_size / 3
    checks = int(np.clip(0.15 * planned / check_steps, 2, 10))  # validation takes about 15% of the time

    def accumulate_gradient(batch: np.ndarray, pieces: int) -> torch.Tensor:
        optimizer.zero_grad()
        total = torch.zeros((), device=device)
        for rows in np.array_split(batch, min(pieces, len(batch))):
            with reduced_precision(device):
                scores = network(training.rows.batch(rows))
            losses = row_losses(scores, targets[rows], problem, config.label_smoothing)
            loss = (losses * weights[rows]).sum() / config.batch_size
            loss.backward()
            total += loss.detach()
        return total

    steps, pieces, recent_losses, checked = planned, 1, [], 0
    pace = Pace()
    network.train()
    for step, batch in enumerate(_batches(training.rows, config.batch_size, seed)):
        for group in optimizer.param_groups:
            group["lr"] = config.learning_rate * schedule.factor(step, steps)
        while True:
            try:
                recent_losses.append(accumulate_gradient(batch, pieces))
                break
            except torch.OutOfMemoryError:
                if pieces >= len(batch):
                    raise
                pieces *= 2  # the same batch in smaller pieces gives the same gradient
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()

        done = step + 1
        affordable = pace.steps_until(deadline) - check_steps * (checks - checked)
        steps = int(np.clip(done + affordable, done, planned))
        due = done % config.validate_every == 0 if config.validate_every else done * checks // steps > checked
        if due or done == steps:
            scores = infer(network.eval(), validation.rows, fast=True)
            losses = row_losses(torch.from_numpy(scores), torch.from_numpy(validation.targets), problem)
            schedule.observe(losses.mean().item())
            yield Progress(done / steps, scores, torch.stack(recent_losses).mean().item(), steps / planned)
            if done == steps:
                return
            recent_losses, checked = [], done * checks // steps
            network.train()
            pace.resume()


class Pace:
    """How many more steps there is time for."""

    WARM_STEPS = 3  # the first steps also compile kernels and claim memory

    def __init__(self) -> None:
        self.steps, self.seconds = -self.WARM_STEPS, 0.0
        self.resume()

    def resume(self) -> None:
        self.last = time.monotonic()

    def steps_until(self, deadline: float) -> float:
        """Call once after each step."""
        now = time.monotonic()
        self.steps += 1
        self.seconds += (now - self.last) * (self.steps > 0)
        self.last = now
        if now >= deadline:
            return 0
        return (deadline - now) * self.steps / self.seconds if self.seconds else math.inf


def _optimizer(parameters: list[nn.Parameter], config: TrainingConfig) -> torch.optim.AdamW:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},  # biases and norms
    ]
    return torch.optim.AdamW(groups, fused=True)


def _batches(rows: Rows, size: int, seed: int) -> Iterator[np.ndarray]:
    """Shuffled batches of similar length, epoch after epoch."""
    random = np.random.default_rng(seed)
    while True:
        batches = []
        for pool in _split(random.permutation(len(rows)), size * SORTED_BATCHES):
            batches += _split(pool[np.argsort(rows.lengths[pool], kind="stable")], size)
        yield from (batches[n] for n in random.permutation(len(batches)))


def _split(array: np.ndarray, size: int) -> list[np.ndarray]:
    return [array[start : start + size] for start in range(0, len(array), size)]
