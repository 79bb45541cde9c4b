"""Put the text between its context."""

from dataclasses import dataclass
from typing import Any

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Space


@dataclass(frozen=True, kw_only=True)
class ContextConfig(Config):
    context: bool = False


class Context(Transform):
    Config = ContextConfig
    order = 30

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
        before = before and f"{before} "
        text = f"{before}{example.segments[0]} {after}".rstrip()
        spans = tuple((start + len(before), end + len(before)) for start, end in example.spans)
        return example._replace(segments=(text, *example.segments[1:]), spans=spans)


TRANSFORM = Context
