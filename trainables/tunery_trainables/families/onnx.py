"""A fine-tuned model with int8 weights, as `tunery compress --onnx` makes it. Its backbone is the whole network."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from tunery_trainables.encoders.config import LengthConfig
from tunery_trainables.encoders.graph import Graph
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.errors import InputError, naming_damage
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, State
from tunery_trainables.preconditions import Given


class Onnx(Family):
    Config = LengthConfig
    pretrained = True
    exported = True

    @classmethod
    def check(cls, config: LengthConfig, given: Given) -> None:
        if given.backbone and not given.backbone.graph.exists():
            raise InputError("onnx cannot be trained. Search finetune, and then run `tunery compress --onnx`.")

    @classmethod
    def requirements(cls, config: LengthConfig) -> list[str]:
        return ["onnxruntime"]

    @classmethod
    def needs_torch(cls) -> bool:
        return False

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        yield Progress(1.0, self.predict(validation))

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing but the backbone."""

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        tokens = tokenise(self.backbone, examples, self.config.max_length, self.config.truncation)
        return self.problem.activate(self._graph.scores(tokens))

    @cached_property
    def _graph(self) -> Graph:
        with naming_damage(self.backbone.graph):
            return Graph(self.backbone.graph)


FAMILY = Onnx
