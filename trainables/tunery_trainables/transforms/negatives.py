"""Make negative pairs for training, by giving a first text the second texts of other rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Literal

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config, Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Space
from tunery_trainables.preconditions import Given

HARD_SHARES = {"random": 0.0, "mixed": 0.5, "hard": 1.0}


@dataclass(frozen=True, kw_only=True)
class NegativesConfig(Config):
    negatives: Literal["none", "random", "hard", "mixed"] = "none"
    negative_ratio: int = field(default=1, metadata={"ge": 1})  # per positive row
    negative_label: str | None = None


class Negatives(Transform):
    Config = NegativesConfig
    order = 11

    @classmethod
    def needed(cls, given: Given) -> Space:
        absent = given.absent_labels()
        if len(given.train[0].segments) != 2 or len(given.problem.labels) != 2 or not absent:
            return {}
        return {"negatives": ["hard", "mixed", "random"], "negative_label": absent}

    @classmethod
    def check(cls, config: NegativesConfig, given: Given) -> None:
        given.require_classes("negatives")
        if len(given.train[0].segments) != 2:
            raise InputError("negatives needs text pairs. Name the second text as `pair`, or remove it.")
        if config.negative_label is None:
            raise InputError(f"negatives needs their class. Set negative_label to one of {given.problem.labels}.")
        given.require_label("negative_label", config.negative_label)
        if given.absent_labels() not in ([], [config.negative_label]):
            raise InputError(f"The training rows lack the class {given.absent_labels()[0]!r}. Make it negative_label.")

    @classmethod
    def resize(cls, config: NegativesConfig, workload: Workload) -> Workload:
        return workload._replace(rows=workload.rows * (1 + config.negative_ratio))

    def resample(self, train: Sequence[Example], random: np.random.Generator) -> Sequence[Example]:
        negative = self.problem.labels.index(self.config.negative_label)
        positives: dict[str, list[Example]] = defaultdict(list)
        partners: dict[str, set[str]] = defaultdict(set)  # in either order, as a pair may be symmetric
        for row in train:
            first, second = map(_key, row.segments)
            partners[first] |= {first, second}
            partners[second] |= {first}
            if row.target != negative:
                positives[first].append(row)
        seconds = {_key(row.segments[1]): row.segments[1] for row in train}
        keys, hard_share = list(seconds), HARD_SHARES[self.config.negatives]
        overlaps = _overlaps(list(positives), keys) if hard_share else cycle([np.zeros(0)])

        added = []
        for (first, rows), overlap in zip(positives.items(), overlaps, strict=False):
            wanted, taken = len(rows) * self.config.negative_ratio, partners[first]
            enough = min(len(keys), wanted + len(taken))
            hard = (keys[n] for n in _largest(overlap, enough))
            chosen = list(islice((key for key in hard if key not in taken), random.binomial(wanted, hard_share)))
            drawn = (keys[n] for n in random.choice(len(keys), enough, replace=False))
            chosen = list(dict.fromkeys([*chosen, *(key for key in drawn if key not in taken)]))[:wanted]
            for row, key in zip(cycle(rows), chosen, strict=False):
                added.append(row._replace(segments=(row.segments[0], seconds[key]), target=negative, extras=()))
        return [*train, *added]


def _key(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!?")


def _overlaps(firsts: list[str], seconds: list[str]) -> Iterator[np.ndarray]:
    """For each first text, how much each second text shares its words. Rare words count for more."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    vectors = TfidfVectorizer(binary=True, token_pattern=r"\w+|\S|^$").fit_transform(firsts + seconds)
    candidates = vectors[len(firsts) :].T.tocsr()
    for row in range(len(firsts)):
        yield (vectors[row] @ candidates).toarray()[0]


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    found = np.flatnonzero(scores)
    if len(found) > count:
        found = found[np.argpartition(-scores[found], count)[:count]]
    return found[np.argsort(-scores[found], kind="stable")]


TRANSFORM = Negatives
