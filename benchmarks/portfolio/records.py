"""Reading what `record.py` wrote."""

import json
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tunery.search.evidence import Evidence, Shape
from tunery.selection.metrics import get_metric
from tunery.selection.ranking import adjusted_score
from tunery.store.ledger import Trial
from tunery.store.task_folder import Sizes
from tunery_trainables.config import Workload
from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.problems.classification import Classification

HERE = Path(__file__).parent
RECORDS = HERE / "records"
STEPS_PER_NAT = 16  # a probability is stored in a byte


class Record(NamedTuple):
    trial: Trial
    tokens: float
    validation: np.ndarray
    judging: np.ndarray


class RecordedTask:
    def __init__(self, folder: Path) -> None:
        self.name, self.facts = folder.name, json.loads((folder / "task.json").read_text())
        self.truth, self.sizes = dict(np.load(folder / "truth.npz")), Sizes(*self.facts["sizes"])
        self.problem = Classification(tuple(self.facts["labels"]))
        self.metric = get_metric(self.facts["metric"], self.problem)
        self.records = {file.stem: _read(file) for file in sorted(folder.glob("*.npz")) if file.stem != "truth"}

    def workload(
        self, backbone=None, tokens: float | None = None, flops: tuple[float, float] = (60e9, 60e9)
    ) -> Workload:
        tokens = tokens or self.facts["tokens"]
        return Workload(self.problem, backbone, self.sizes.train, tokens, 0.0, 0, *flops, self.facts["segments"])

    @cached_property
    def scores(self) -> dict[str, float]:
        """Each entry's, on all held-out rows together."""
        targets = np.concatenate([self.truth["targets"], self.truth["judging"]])
        return {
            name: round(adjusted_score(self.metric, targets, np.concatenate([it.validation, it.judging])), 4)
            for name, it in self.records.items()
        }


def _read(file: Path) -> Record:
    with np.load(file) as arrays:
        notes = json.loads(arrays["notes"].tobytes())
        predictions = [
            softmax(arrays[split].astype(np.float32) / -STEPS_PER_NAT) for split in ("validation", "judging")
        ]
    return Record(Trial(**notes["trial"] | {"backbone": notes["model"], "curve": []}), notes["tokens"], *predictions)


def recorded_tasks() -> list[RecordedTask]:
    return [RecordedTask(file.parent) for file in sorted(RECORDS.glob("*/task.json"))]


def portfolio(tasks: list[RecordedTask]) -> dict:
    """What tunery ships: shapes and scores, without the sets' names."""
    entries, models = (json.loads((HERE / f"{name}.json").read_text()) for name in ("entries", "models"))
    used = {name: entry for name, entry in entries.items() if any(name in task.records for task in tasks)}
    sets = [{"shape": Shape.of(it.workload()), "english": it.facts["english"], "scores": it.scores} for it in tasks]
    return {"models": models, "entries": used, "sets": sets}


def evidence(tasks: list[RecordedTask]) -> Evidence:
    return Evidence.from_dict(portfolio(tasks))
