"""The loss of each row."""

import torch
from torch import Tensor
from torch.nn import functional as F

from tunery_trainables.examples import UNSEEN, Problem


def row_losses(scores: Tensor, targets: Tensor, problem: Problem, label_smoothing: float = 0.0) -> Tensor:
    """Unreduced, so that class weights and micro-batches are summed first and divided once."""
    scores = scores.float().reshape(-1, problem.width)
    if problem.kind == "number":
        return torch.square(scores[:, 0] - targets.float())
    return F.cross_entropy(scores, targets, reduction="none", ignore_index=UNSEEN, label_smoothing=label_smoothing)
