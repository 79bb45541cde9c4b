"""Put brackets around the marked words, for a model to see in the text itself."""

from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.examples import Example
from tunery_trainables.family import Space
from tunery_trainables.inputs.edits import Edit, first_edited
from tunery_trainables.inputs.spans import NOT_FOUND
from tunery_trainables.preconditions import Given


@dataclass(frozen=True, kw_only=True)
class MarksConfig(Config):
    mark_spans: bool = False


class Marks(Transform):
    Config = MarksConfig
    order = 28

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {"mark_spans": [False, True]} if workload.spans else {}

    @classmethod
    def check(cls, config: MarksConfig, given: Given) -> None:
        given.require_spans("mark_spans")

    def rewrite(self, example: Example) -> Example:
        spans = set(example.spans) - {NOT_FOUND}
        brackets = [Edit(end, end, "]") for _, end in spans] + [Edit(start, start, "[") for start, _ in spans]
        return first_edited(example, sorted(brackets, key=lambda edit: edit.start))


TRANSFORM = Marks
