"""How known configurations scored on recorded data sets, and so what to expect of them on a task of some shape."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tunery_trainables.config import Workload
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.family import get_family

FILE = Path(__file__).with_name("portfolio.json")
REACH = 1.0  # the distance between two shapes at which one says half as much of the other
CAUTION = 0.01  # taken off an entry that a single set of the very same shape speaks for


class Shape(NamedTuple):
    """What is known of a task before any trial. A step of one in any field makes a clearly different task."""

    rows: float
    rows_per_class: float
    classes: float
    length: float
    pairs: float

    @classmethod
    def of(cls, workload: Workload) -> Self:
        rows, classes = workload.rows, max(2, workload.problem.outputs)
        tokens = max(1, workload.tokens / workload.problem.sequences)
        counts = np.log([min(rows, 10_000), min(rows / classes, 1000), min(classes, 100), min(tokens, 256)])
        steps = (counts / np.log([8, 8, 6, 4])).round(2).tolist()
        return cls._make([*steps, 1.5 if workload.segments > 1 else 0.0])


class Entry(NamedTuple):
    """A family's first start, with some parameters replaced."""

    family: str
    model: str | None = None
    config: dict[str, Any] = {}

    def applied_to(self, start: dict[str, Any]) -> dict[str, Any]:
        return start | self.config


class RecordedSet(NamedTuple):
    shape: Shape
    english: bool
    scores: dict[str, float]  # on held-out rows, from 0 to 1, by entry


@dataclass(frozen=True)
class Evidence:
    entries: dict[str, Entry]
    sets: list[RecordedSet]
    backbones: dict[str, Backbone]  # their sizes, which are known without a download

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        entries = {name: Entry(**entry) for name, entry in stored["entries"].items()}
        sets = [RecordedSet(Shape(*it["shape"]), it["english"], it["scores"]) for it in stored["sets"]]
        unknown: dict[str, Any] = {
            "revision": "",
            "summary_token": 0,
            "pad_id": 0,
            "uses_types": False,
            "templates": [],
        }
        backbones = {name: Backbone(Path(), name, **facts, **unknown) for name, facts in stored["models"].items()}
        return cls(entries, sets, backbones)

    def models(self, english: bool) -> list[str]:
        """Those that were recorded in this language, the smallest first."""
        names = {self.entries[name].model for it in self.sets if it.english == english for name in it.scores}
        return sorted(filter(None, names), key=lambda name: (self.backbones[name].weights_per_token, name))

    def suited_to(self, family: str, models: list[str]) -> list[str]:
        """Of default models. One that was not trained to embed sentences is worth its cost only when it is tuned."""
        recorded = {entry.model for entry in self.entries.values() if entry.family == family}
        if not recorded or not get_family(family).reads_only:
            return models
        return [model for model in models if model in recorded] or models[:1]

    def expected(self, shape: Shape) -> dict[str, float]:
        """Each entry's advantage over the others, less what the evidence leaves in doubt.

        A score is fitted as its set's level plus its entry's advantage, with sets of like shape counting most.
        """
        names = list(self.entries)
        cells = [(n, names.index(name), score) for n, it in enumerate(self.sets) for name, score in it.scores.items()]
        sets, entries, scores = map(np.array, zip(*cells, strict=True))
        distances = np.linalg.norm(np.array([it.shape for it in self.sets]) - shape, axis=1)
        likeness = (1 + 0.414 * (distances / REACH) ** 2) ** -2
        design = np.hstack([np.eye(len(self.sets))[sets], np.eye(len(names))[entries]])
        # On this scale, a point near a perfect score is as hard to gain as several in the middle.
        stretched, root = np.arcsin(np.sqrt(scores)), np.sqrt(likeness[sets])
        advantages = np.linalg.lstsq(design * root[:, None], stretched * root)[0][len(self.sets) :]
        support = np.bincount(entries, likeness[sets], len(names))
        return {name: advantages[n] - CAUTION / support[n] ** 0.5 for n, name in enumerate(names) if support[n]}


@cache
def shipped() -> Evidence:
    """`benchmarks/portfolio/fit.py` writes it."""
    return Evidence.from_dict(json.loads(FILE.read_bytes()))
