"""The part shared by all families that train a network."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from tunery_trainables.encoders.tokens import Tokens
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, State
from tunery_trainables.inference import Rows, infer
from tunery_trainables.linear import to_predictions
from tunery_trainables.training import Labelled, training_loop


class NeuralFamily(Family):
    """A subclass says how examples become tokens and builds a network from a batch to its scores."""

    seeded = True
    anytime = True
    network: Any
    facts: State

    @abstractmethod
    def tokens(self, examples: Sequence[Example]) -> Tokens: ...

    @abstractmethod
    def build(self) -> nn.Module:
        """A network shaped by `self.facts`. Only its unfrozen parameters are trained and stored."""

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        torch.manual_seed(seed)
        targets, numeric = self.problem.targets(train), self.problem.kind == "number"
        self.facts = {
            "vocabulary": np.unique(self.tokens(train).ids),
            "spans": np.array([len(train[0].spans)]),
            # Numbers are learnt standardised, so that the same rates suit any unit.
            "scale": np.array([targets.mean(), targets.std() or 1.0] if numeric else [0.0, 1.0]),
        }
        self.network = self.build().to(self.device)
        training = self._labelled(train)
        checks = training_loop(
            self.network, self.problem, training, self._labelled(validation), self.config, seed, deadline
        )
        for check in checks:
            yield check._replace(predictions=self._predictions(check.predictions))

    def state(self) -> State:
        learnt = {name: p.detach().to("cpu", copy=True).numpy() for name, p in self._trainable().items()}
        return learnt | {f"facts.{name}": value for name, value in self.facts.items()}

    def restore(self, state: State) -> None:
        self.facts = {name.removeprefix("facts."): v for name, v in state.items() if name.startswith("facts.")}
        with torch.random.fork_rng(devices=[]):  # loading a model leaves the caller's random numbers alone
            self.network = self.build()
        for name, parameter in self._trainable().items():
            parameter.data = torch.tensor(state[name])
        self.network.to(self.device).eval()

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return self._predictions(infer(self.network.eval(), self._rows(examples)))

    def _trainable(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.network.named_parameters() if p.requires_grad}

    def _rows(self, examples: Sequence[Example]) -> Rows:
        return Rows.of(self.tokens(examples), len(examples), self.device)

    def _labelled(self, examples: Sequence[Example]) -> Labelled:
        targets, (centre, spread) = self.problem.targets(examples), self.facts["scale"]
        return Labelled(self._rows(examples), ((targets - centre) / spread).astype(targets.dtype))

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        centre, spread = self.facts["scale"]
        return to_predictions(scores * spread + centre, self.problem)
