"""The Tune trainable: a warm worker that steps one trial after another."""

import tempfile
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import ray
from ray import tune

from tunery.execution.fitting import TaskRows, TrialRequest, TrialRun, TrialUpdate
from tunery.store.ledger import Trial
from tunery_trainables.encoders.backbone import FACTS, Backbone
from tunery_trainables.family import get_family


@dataclass(frozen=True)
class SharedObjects:
    """What the driver has put in Ray's object store, so that workers need no shared disk and no Hub."""

    rows: dict[str, ray.ObjectRef]  # by task
    backbones: Path
    backbone_files: dict[str, ray.ObjectRef]  # empty when all workers are on the driver's machine


class TrialTrainable(tune.Trainable):
    """A worker, which stays warm from one trial to the next."""

    def setup(self, config: dict[str, Any], shared: SharedObjects | None = None) -> None:
        assert shared
        self.shared = shared
        self.rows: dict[str, TaskRows] = {}
        self.scratch = tempfile.TemporaryDirectory(prefix="tunery-")
        self.reset_config(config)

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        trial = Trial.from_json(config["trial"])
        return tune.PlacementGroupFactory([{"CPU": trial.cpus, "GPU": trial.gpus}])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.updates = self._run(**new_config)
        return True

    def step(self) -> dict[str, Any]:
        trial, fit, checkpoint = next(self.updates)
        # Tune copies, logs and keeps every result, so arrays and weights go beside it, by reference.
        files = ray.put((fit, checkpoint)) if fit else None
        return {"trial": trial.to_json(), "files": files, "done": trial.ended}

    def cleanup(self) -> None:
        self.scratch.cleanup()

    def _run(self, trial: str, checkpoint: ray.ObjectRef | None, **timing: Any) -> Iterator[TrialUpdate]:
        """Errors end the trial, not the worker, which stays warm for the next one."""
        latest = replace(Trial.from_json(trial), node=ray.get_runtime_context().get_node_id()[:8])
        try:
            _import_libraries(latest)
            device = "cuda" if latest.gpus and _has_cuda() else "cpu"
            request = TrialRequest(latest, checkpoint=ray.get(checkpoint) if checkpoint else None, **timing)
            for update in TrialRun(request, self._rows(latest.task), self._backbone(latest.backbone), device).updates():
                latest = update.trial
                yield update
        except Exception as error:
            traceback.print_exc()
            cause = " ".join([f"{type(error).__name__}:", *str(error).strip().splitlines()[:1]])
            yield TrialUpdate(replace(latest, state="failed", error=cause[:500]))

    def _rows(self, task: str) -> TaskRows:
        if task not in self.rows:
            self.rows[task] = ray.get(self.shared.rows[task])
        return self.rows[task]

    def _backbone(self, name: str | None) -> Backbone | None:
        if name is None:
            return None
        if name not in self.shared.backbone_files:
            return Backbone.load(self.shared.backbones / name)
        folder = Path(self.scratch.name, name)
        if not (folder / FACTS).exists():
            folder.mkdir(exist_ok=True)
            files = ray.get(self.shared.backbone_files[name])
            for file in sorted(files, key=lambda file: file == FACTS):
                (folder / file).write_bytes(files[file])
        return Backbone.load(folder)


def _import_libraries(trial: Trial) -> None:
    """This happens once, and is no part of a trial's measured cost."""
    get_family(trial.family)
    import_module("tunery_trainables.encoders.loading" if trial.backbone else "sklearn.feature_extraction.text")


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
