"""The best trial again, with the class offsets that would have helped it moved into its class weights."""

import math
from collections.abc import Iterator

import numpy as np

from tunery.search.parameters import CLASS_WEIGHTS
from tunery.search.space import Candidate
from tunery.search.state import SearchState
from tunery_trainables.training.weighting import weights_for_counts

LEAST_RATIO = 1.5  # between two classes' offsets, as weights


class Reweighting:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        best = next(iter(state.leaders), None)
        if best is None or not best.offsets or best.origin.startswith("offsets") or CLASS_WEIGHTS not in best.config:
            return
        if np.ptp(best.offsets) < math.log(LEAST_RATIO):
            return
        problem = state.space.problem
        weights = weights_for_counts(best.config[CLASS_WEIGHTS], problem, state.space.class_rows) * np.exp(best.offsets)
        config = best.config | {CLASS_WEIGHTS: dict(zip(problem.labels, weights, strict=True))}
        if state.is_new(found := state.again(best).arm.nearest(config, "offsets")):
            yield found
