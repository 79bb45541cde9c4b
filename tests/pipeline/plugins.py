"""Users' own families and metrics, some of which misbehave."""

import os
import time
from pathlib import Path

import numpy as np

from tunery_trainables.families.ngram import Ngram
from tunery_trainables.family import Progress


class Broken(Ngram):
    def fit(self, *arguments):
        raise ZeroDivisionError("the real cause")


class DiesOnce(Ngram):
    def fit(self, *arguments):
        if not (mark := Path(os.environ["DIED"])).exists():
            mark.touch()
            os._exit(1)
        return super().fit(*arguments)


class Slow(Ngram):
    """Logs each of its four steps. While the file HOLD exists, trials of one seed stall before the third."""

    def fit(self, train, validation, seed, deadline):
        (done,) = super().fit(train, validation, seed, deadline)
        for step in range(self.resume_from["step"].item() + 1 if self.resume_from else 1, 5):
            self.step = step
            while seed == 2 and self.step == 3 and Path(os.environ["HOLD"]).exists():
                time.sleep(0.05)
            with Path(os.environ["STEPS"]).open("a") as log:
                print(seed, self.step, file=log)
            yield Progress(self.step / 4, done.predictions)

    def checkpoint(self):
        return {"step": np.array(self.step)}


class Fading(Ngram):
    """Always right, until from the fifth trial on its predictions are noise."""

    def fit(self, train, validation, seed, deadline):
        (done,) = super().fit(train, validation, seed, deadline)
        right = self.problem.normalise(self.problem.ideal(self.problem.targets(validation)))
        shuffled = np.random.default_rng(0).permutation(done.predictions)
        for fraction in (0.5, 1):
            yield Progress(fraction, right if seed < 4 else shuffled)


def errors(targets, predictions):
    return (predictions.argmax(axis=1) != targets).mean()


errors.greater_is_better = False
