"""AdamW with gradient clipping, in one pass over the weights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw  # the class of that name spends a second on importing the compiler


class Group(NamedTuple):
    parameters: list[nn.Parameter]
    peak_rate: float
    weight_decay: float


class Optimizer:
    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups
        self.state: dict[Tensor, dict[str, Tensor]] = {it: {} for group in groups for it in group.parameters}

    def zero_grad(self) -> None:
        for parameter in self.state:
            parameter.grad = None

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        gradients = [parameter.grad for parameter in self.state if parameter.grad is not None]
        excess = nn.utils.get_total_norm(gradients, foreach=True).clamp(min=1)  # the kernel divides by it
        for group in self.groups:
            reached = {it: it.grad for it in group.parameters if it.grad is not None}
            if not reached:
                continue
            moments = [self._moments(parameter) for parameter in reached]
            adamw(
                list(reached),
                list(reached.values()),
                exp_avgs=[it["exp_avg"] for it in moments],
                exp_avg_sqs=[it["exp_avg_sq"] for it in moments],
                max_exp_avg_sqs=[],
                state_steps=[it["step"] for it in moments],
                fused=True,
                grad_scale=excess,
                lr=group.peak_rate * rate_factor,
                weight_decay=group.weight_decay,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def _moments(self, parameter: Tensor) -> dict[str, Tensor]:
        if not self.state[parameter]:
            averages = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.state[parameter] = averages | {"step": parameter.new_zeros(())}
        return self.state[parameter]
