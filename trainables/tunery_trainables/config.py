"""A family's parameters, and the facts about a task that their defaults and costs may depend on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tunery_trainables.problems.base import Problem


class Workload(NamedTuple):
    """What a space, a start or a cost estimate may depend on."""

    problem: Problem
    backbone: Any  # a Backbone, for a pretrained family
    rows: int  # training rows
    tokens: float  # per row, all options included
    context_tokens: float  # what the context columns would add to them
    spans: int
    training_flops: float  # per second, on one worker
    prediction_flops: float
    segments: int = 1  # texts per sequence
    packed: bool = True  # the backbone runs on the packed encoder


@dataclass(frozen=True, kw_only=True)
class Config:
    """A family's parameters, with their defaults. Limits go in a field's metadata, as `gt`, `ge`, `lt` or `le`."""
