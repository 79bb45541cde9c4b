"""Keep only the marked words, which shows how much a model owes to their context."""

from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import NOT_FOUND
from tunery_trainables.preconditions import Given


@dataclass(frozen=True, kw_only=True)
class SpansAloneConfig(Config):
    spans_alone: bool = False


class SpansAlone(Transform):
    Config = SpansAloneConfig
    order = 27

    @classmethod
    def check(cls, config: SpansAloneConfig, given: Given) -> None:
        given.require_spans("spans_alone")

    def rewrite(self, example: Example) -> Example:
        text, spans = "", []
        for start, end in example.spans:
            words = example.segments[0][start:end]
            text = f"{text} {words}".strip()
            spans.append((len(text) - len(words), len(text)) if words else NOT_FOUND)
        return example._replace(segments=(text, *example.segments[1:]), spans=tuple(spans), context=("", ""))


TRANSFORM = SpansAlone
