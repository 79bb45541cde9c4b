"""The Tune trainable: a warm worker that steps one trial after another."""

import os
import tempfile
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray import tune

from tunery.search.fitting import Order, Report, TaskRows, TrialRun
from tunery.store.ledger import Trial
from tunery_trainables.encoders.backbone import FACTS, Backbone
from tunery_trainables.family import get_family


@dataclass(frozen=True)
class Supplies:
    """What the driver has put in Ray's object store, so that workers need no shared disk and no Hub."""

    rows: dict[str, ray.ObjectRef]  # by task
    backbones: Path
    backbone_files: dict[str, ray.ObjectRef]  # empty when all workers are on the driver's machine


class TrialTrainable(tune.Trainable):
    def setup(self, config: dict[str, Any], supplies: Supplies | None = None) -> None:
        assert supplies
        self.supplies = supplies
        self.rows: dict[str, TaskRows] = {}
        self.scratch = tempfile.TemporaryDirectory(prefix="tunery-")
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        order: dict[str, Any] = new_config | {"trial": Trial.from_json(new_config["trial"])}
        self.reports = self._run(Order(**order))
        return True

    def step(self) -> dict[str, Any]:
        report = next(self.reports)
        # Tune copies, logs and keeps every result, so arrays and weights go beside it, by reference.
        fit = report.fit and ray.put(report.fit)
        return {"trial": report.trial.to_json(), "fit": fit, "done": report.trial.ended}

    def cleanup(self) -> None:
        self.scratch.cleanup()

    def _run(self, order: Order) -> Iterator[Report]:
        """Errors end the trial, not the worker, which stays warm for the next one."""
        trial, started = order.trial, time.monotonic()
        node = ray.get_runtime_context().get_node_id()[:8]
        try:
            get_family(trial.family)
            device = "cuda" if ray.get_gpu_ids() and trial.backbone and _has_cuda() else "cpu"
            run = TrialRun(order, self._rows(trial.task), self._backbone(trial.backbone), device)
            started = time.monotonic()  # imports and transfers happen once, and are no part of a trial's cost
            for report in run.reports():
                trial = replace(report.trial, node=node, seconds=time.monotonic() - started)
                yield report._replace(trial=trial)
        except Exception as error:
            traceback.print_exc()
            cause = f"{type(error).__name__}: {str(error).strip().partition(os.linesep)[0]}"[:500]
            yield Report(replace(trial, state="failed", error=cause, seconds=time.monotonic() - started))

    def _rows(self, task: str) -> TaskRows:
        if task not in self.rows:
            self.rows[task] = ray.get(self.supplies.rows[task])
        return self.rows[task]

    def _backbone(self, name: str | None) -> Backbone | None:
        if name is None:
            return None
        if name not in self.supplies.backbone_files:
            return Backbone.load(self.supplies.backbones / name)
        folder = Path(self.scratch.name, name)
        if not (folder / FACTS).exists():
            folder.mkdir(exist_ok=True)
            files = ray.get(self.supplies.backbone_files[name])
            for file in sorted(files, key=lambda file: file == FACTS):
                files[file].tofile(folder / file)
        return Backbone.load(folder)


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
