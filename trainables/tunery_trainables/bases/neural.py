"""The part shared by all families that train a network.

torch is imported only where a model runs. Planning a search does without it, and starts two seconds sooner.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tunery_trainables.encoders.tokens import Tokens
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, State, prefixed, unprefixed

if TYPE_CHECKING:
    from torch import nn

    from tunery_trainables.encoders.fixed_vectors import FixedPart
    from tunery_trainables.encoders.inference import Rows
    from tunery_trainables.training.steps.base import Labelled, Step

STATE_FORMAT = 2


class NeuralFamily(Family):
    """A family that trains a network. A subclass says how examples become tokens, and builds the network."""

    seeded = True
    anytime = True
    network: Any
    facts: State

    @abstractmethod
    def tokens(self, examples: Sequence[Example]) -> Tokens: ...

    @abstractmethod
    def build(self) -> "nn.Module":
        """A network shaped by `self.facts`. Only its unfrozen parameters are trained and stored."""

    @classmethod
    def needs_torch(cls) -> bool:
        return True

    @classmethod
    def shortened(cls, config: Any, share: float) -> dict[str, Any]:
        return {"epochs": float(f"{config.epochs * share:.3g}")}

    def fixed_part(self) -> "FixedPart | None":
        """The bottom of the network, if it is frozen and the rest can read its output from `Batch.fixed`."""
        return None

    def objective(self, train: "Labelled") -> "Step":
        from tunery_trainables.training.steps.supervised import Supervised

        return Supervised(self.problem, self.config, train)

    def warm_up(self, train: "Labelled", seed: int, deadline: float) -> None:
        """Give the new network better weights to start from."""

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        import torch

        from tunery_trainables.training.loop import Training

        torch.manual_seed(seed)
        if self.start_from:
            self.restore(self.start_from)
        else:
            self.facts = self._facts(train)
            self.network = self.build().to(self.device)
        rows = self._labelled(train)
        self.training = Training(self.network, self.objective(rows), self.config)
        if self.resume_from:
            self.training.resume(self.resume_from)
        elif not self.start_from:
            self.warm_up(rows, seed, deadline)
        for check in self.training.run(self._labelled(validation), seed, deadline):
            yield check._replace(predictions=self._predictions(check.predictions))

    def checkpoint(self) -> State:
        return self.training.checkpoint()

    def state(self) -> State:
        from tunery_trainables.training.loop import to_array

        learnt = {name: to_array(parameter) for name, parameter in self._trainable().items()}
        return learnt | prefixed("facts", self.facts)

    def restore(self, state: State) -> None:
        import torch

        self.facts = unprefixed("facts", state)
        with torch.random.fork_rng(devices=[]):  # loading a model leaves the caller's random numbers alone
            self.network = self.build()
        for name, parameter in self._trainable().items():
            parameter.data = torch.tensor(state[name])
        self.network.to(self.device).eval()

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        from tunery_trainables.encoders.inference import infer

        return self._predictions(infer(self.network.eval(), self._rows(examples, fast=False)))

    def _facts(self, train: Sequence[Example]) -> State:
        return {
            "format": np.array([STATE_FORMAT]),
            "spans": np.array([len(train[0].spans)]),
            "scale": np.array(self.problem.scale(self.problem.targets(train))),
        }

    def _trainable(self) -> dict[str, "nn.Parameter"]:
        return {name: p for name, p in self.network.named_parameters() if p.requires_grad}

    def _rows(self, examples: Sequence[Example], fast: bool) -> "Rows":
        from tunery_trainables.encoders.fixed_vectors import with_fixed_vectors
        from tunery_trainables.encoders.inference import Rows

        return with_fixed_vectors(Rows.of(self.tokens(examples), len(examples), self.device), self.fixed_part(), fast)

    def _labelled(self, examples: Sequence[Example]) -> "Labelled":
        from tunery_trainables.training.steps.base import Labelled

        targets, (centre, spread) = self.problem.training_targets(examples), self.facts["scale"]
        return Labelled(self._rows(examples, fast=True), ((targets - centre) / spread).astype(targets.dtype))

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        centre, spread = self.facts["scale"]
        return self.problem.activate(scores * spread + centre)
