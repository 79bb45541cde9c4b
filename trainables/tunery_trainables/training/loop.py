"""The one training loop."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from tunery_trainables.encoders.inference import infer
from tunery_trainables.family import Progress, State, unprefixed
from tunery_trainables.training.config import TrainingConfig
from tunery_trainables.training.optimizer import Group, Optimizer
from tunery_trainables.training.pace import Pace
from tunery_trainables.training.schedules import Schedule
from tunery_trainables.training.steps.base import Labelled, Step

VALIDATION_SHARE = 0.08  # of the time, roughly
LONG_ROW = 96  # tokens; padding to fewer costs less than a second pass


class Training:
    """The training of a network's unfrozen parameters. It can stop at any validation, and go on later."""

    def __init__(self, network: nn.Module, objective: Step, config: TrainingConfig) -> None:
        self.network, self.objective, self.config, self.rows = network, objective, config, objective.rows
        tuned = [parameter for parameter in network.parameters() if parameter.requires_grad]
        matrices = Group([it for it in tuned if it.ndim > 1], config.learning_rate, config.weight_decay)
        biases_and_norms = Group([it for it in tuned if it.ndim <= 1], config.learning_rate, 0.0)
        self.optimizer = Optimizer([matrices, biases_and_norms, *objective.own_parameters()])
        self.schedule = Schedule(config.schedule, config.warmup)
        self.done = 0  # steps
        self.pieces = 1  # of each batch, when a whole one does not fit into memory

    def run(self, validation: Labelled, seed: int, deadline: float) -> Iterator[Progress]:
        """Yields raw scores. A plan that would pass the deadline is shortened, so the rate still decays fully."""
        config = self.config
        steps = planned = math.ceil(config.epochs * self.objective.batches_per_epoch)
        checked_rows = len(validation.rows) + self.objective.rows_before_validation
        check_cost = checked_rows / config.batch_size / 3  # in steps: predicting costs a third of training
        checks = int(np.clip(VALIDATION_SHARE * planned / check_cost, 2, 10))
        checked, losses, pace = self.done * checks // steps, [], Pace()
        for batch in islice(self.objective.batches(seed), self.done, None):
            losses.append(self.step(batch, self.schedule.factor(self.done, steps)))

            affordable = pace.steps_until(deadline) - check_cost * (checks - checked)
            steps = int(np.clip(self.done + affordable, self.done, planned))
            reached = self.done * checks // steps
            due = self.done % config.validate_every == 0 if config.validate_every else reached > checked
            if due or self.done == steps:
                scores = self._validate(validation)
                yield Progress(self.done / steps, scores, torch.stack(losses).mean().item(), steps / planned)
                if self.done == steps:
                    return
                checked, losses = reached, []
                pace.resume()

    def step(self, batch: np.ndarray, rate_factor: float = 1.0) -> Tensor:
        loss = self._backward(batch)
        self.optimizer.step(rate_factor)
        self.done += 1
        return loss

    def _backward(self, batch: np.ndarray) -> Tensor:
        """Leaves the batch's gradient on the parameters, and returns its loss."""
        self.network.train()
        while True:
            self.optimizer.zero_grad()
            try:
                return sum(map(self._backward_piece, self._pieces(batch)), torch.zeros(()))
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error) or not self.objective.divisible or self.pieces >= len(batch):
                    raise
                self.pieces *= 2

    def _pieces(self, batch: np.ndarray) -> list[np.ndarray]:
        """Rows far longer than the rest go apart, since attention pads every row to the longest."""
        if not self.objective.divisible:
            return [batch]
        lengths = self.rows.lengths[batch]
        long = lengths > max(LONG_ROW, 2 * np.median(lengths))
        return [it for part in (batch[~long], batch[long]) for it in np.array_split(part, self.pieces) if len(it)]

    def _backward_piece(self, rows: np.ndarray) -> Tensor:
        loss = self.objective.loss(self.network, rows)
        loss.backward()
        return loss.detach()

    def _validate(self, validation: Labelled) -> np.ndarray:
        self.objective.before_validation(self.network)
        scores = infer(self.network.eval(), validation.rows, fast=True)
        losses = self.objective.problem.loss(torch.from_numpy(scores), torch.from_numpy(validation.targets))
        self.schedule.observe(losses.mean().item())
        return scores

    def checkpoint(self) -> State:
        tensors = {"random": torch.get_rng_state()}
        for number, parameter in enumerate(self.optimizer.state):
            kept = {"weight": parameter, **self.optimizer.state[parameter]}
            tensors |= {f"{number}.{name}": tensor for name, tensor in kept.items()}
        position = np.array([self.done, self.schedule.plateau_factor, self.schedule.lowest_loss])
        return {name: to_array(tensor) for name, tensor in tensors.items()} | {"position": position}

    def resume(self, checkpoint: State) -> None:
        done, self.schedule.plateau_factor, self.schedule.lowest_loss = checkpoint["position"].tolist()
        self.done = int(done)
        torch.set_rng_state(torch.tensor(checkpoint["random"]))
        for number, parameter in enumerate(self.optimizer.state):
            arrays = unprefixed(str(number), checkpoint)
            kept = {name: torch.tensor(array, device=parameter.device) for name, array in arrays.items()}
            parameter.data = kept.pop("weight")
            self.optimizer.state[parameter] = kept


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", copy=True).numpy()


def _is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error)
