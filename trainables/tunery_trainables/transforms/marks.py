"""Put brackets around the marked words, for a model to see in the text itself."""

from dataclasses import dataclass

from tunery_trainables.edits import Edit, first_edited
from tunery_trainables.examples import Example
from tunery_trainables.family import Config, Space, Workload
from tunery_trainables.preconditions import Given
from tunery_trainables.spans import NOT_FOUND
from tunery_trainables.transform import Transform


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
