"""Put the text between its context."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Space, State

CUT_FIRST = "context.cut_first"  # a format-1 state lacks it, and learnt from texts that were cut as one


@dataclass(frozen=True, kw_only=True)
class ContextConfig(Config):
    context: bool = False


class Context(Transform):
    Config = ContextConfig
    order = 30
    is_cut_first = True

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {"context": [False, True]} if workload.context_tokens else {}

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        return [{"context": True} if workload.context_tokens else {}]

    @classmethod
    def resize(cls, config: ContextConfig, workload: Workload) -> Workload:
        return workload._replace(tokens=workload.tokens + workload.context_tokens)

    def rewrite(self, example: Example) -> Example:
        if not example.segments:
            return example
        before, after = example.context
        before = f"{before} " if before else ""
        text = f"{before}{example.segments[0]} {after}".rstrip()
        spans = tuple((start + len(before), end + len(before)) for start, end in example.spans)
        own_text = (len(before), len(before) + len(example.segments[0])) if self.is_cut_first else None
        return example._replace(segments=(text, *example.segments[1:]), spans=spans, own_text=own_text)

    def state(self) -> State:
        return self.inner.state() | ({CUT_FIRST: np.array([True])} if self.is_cut_first else {})

    def restore(self, state: State) -> None:
        self.is_cut_first = CUT_FIRST in state
        self.inner.restore({name: array for name, array in state.items() if name != CUT_FIRST})


TRANSFORM = Context
