"""A family that holds its worker for a fixed time, trains nothing, and returns a megabyte of weights."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tunery_trainables.config import Config, Workload
from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, Progress, Space, State


@dataclass(frozen=True, kw_only=True)
class StandInConfig(Config):
    skill: float = 1.0
    seconds: float = 10.0


class StandIn(Family):
    Config = StandInConfig
    pretrained = seeded = True  # so that it is placed on a GPU

    @classmethod
    def space(cls, workload: Workload) -> Space:
        return {"skill": {"low": 0.5, "high": 2.0}}

    def fit(
        self, train: Sequence[Example], validation: Sequence[Example], seed: int, deadline: float
    ) -> Iterator[Progress]:
        began, truth = time.time(), np.eye(self.problem.width)[self.problem.targets(validation)]
        for check in (1, 2, 3, 4):
            time.sleep(self.config.seconds / 4)
            if check == 4:
                with open(os.environ["BUSY_LOG"], "a") as log:  # noqa: PTH123
                    print(os.getpid(), began, time.time(), file=log)
            noise = np.random.default_rng([seed, check]).normal(size=truth.shape)
            yield Progress(check / 4, softmax(self.config.skill * truth + noise).astype(np.float32))

    def state(self) -> State:
        return {"weights": np.zeros(250_000, np.float32)}

    def restore(self, state: State) -> None:
        """It has learnt nothing."""

    def predict(self, examples: Sequence[Example]) -> np.ndarray:
        return np.full((len(examples), self.problem.width), 1 / self.problem.width, np.float32)
