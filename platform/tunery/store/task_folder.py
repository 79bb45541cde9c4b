"""One task's part of a run folder: its rows, its plan, and its trials' predictions and weights."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from tunery.common.errors import InputError
from tunery.selection.metrics import Metric, get_metric
from tunery.store.files import copy, read_json, remove, replacing, write_json
from tunery.store.ledger import Ledger, Trial
from tunery.sweep import Task
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import naming_damage
from tunery_trainables.examples import Example
from tunery_trainables.family import State
from tunery_trainables.inputs.columns import find_column
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST

if TYPE_CHECKING:
    from tunery.data.task import TaskData


@dataclass
class Plan:
    """What was decided for a task before its first trial."""

    settings: dict[str, Any]
    metric: str
    folds: int
    fingerprints: dict[str, str]
    backbones: dict[str, str]  # a model's name, and its folder under `backbones`
    searched_models: list[str]  # those that families search unless they name their own
    tokens: dict[str, float]  # per row, by backbone folder; "" stands for words


class Sizes(NamedTuple):
    """Rows per fit, and fits per trial."""

    train: int
    validation: int
    test: int
    fits: int


class Fit(NamedTuple):
    """One fitted model of a trial: there is one per fold and seed."""

    fold: int
    seed: int
    rows: np.ndarray  # which of the task's selection rows it predicted
    validation: np.ndarray
    test: np.ndarray | None = None
    state: State | None = None


class TaskFolder:
    """One task's rows, plan, trials and model on disk."""

    def __init__(self, run: Path, name: str, ledger: Ledger) -> None:
        self.run, self.name, self.ledger = run, name, ledger
        self.path = run / "tasks" / name
        self.model, self.test_file = self.path / "model", self.path / "test_predictions.csv"
        self._discarded: set[int] = set()

    @property
    def planned(self) -> bool:
        return (self.path / "plan.json").exists()

    def save_plan(self, plan: Plan, data: "TaskData", renew_rows: bool = False) -> None:
        if renew_rows or not self.planned:
            with replacing(self.path / "rows") as draft:
                data.save(draft)
        write_json(self.path / "plan.json", asdict(plan))
        self.plan, self.data, self.settings = plan, data, Task(**plan.settings)

    @cached_property
    def plan(self) -> Plan:
        with naming_damage(self.path / "plan.json"):
            return Plan(**read_json(self.path / "plan.json"))

    @cached_property
    def settings(self) -> Task:
        return Task(**self.plan.settings)

    @cached_property
    def data(self) -> "TaskData":
        from tunery.data.task import TaskData  # brings pandas, which most readers of a run do without

        data, settings = TaskData.load(self.path / "rows"), self.settings
        if settings.group and data.group is None:  # format 1 kept this only among the settings
            data.group = find_column(settings.group, data.frames["train"])
        data.near_duplicates = data.near_duplicates and settings.near_duplicates
        return data

    @cached_property
    def metric(self) -> Metric:
        return get_metric(self.plan.metric, self.data.problem, self.settings.positive)

    @cached_property
    def selection_rows(self) -> list[Example]:
        """The rows that trials are compared on: validation, or with folds all but the test rows."""
        validation = self.data.examples("validation")
        return self.data.examples("train") + validation if self.plan.folds > 1 else validation

    @property
    def has_test_labels(self) -> bool:
        return any(example.target is not None for example in self.data.examples("test"))

    @property
    def fits(self) -> int:
        """How many models one trial trains."""
        return self.plan.folds * self.settings.seeds

    @property
    def max_members(self) -> int:
        return self.settings.max_members or max(5, 3 * self.fits)

    def sizes(self, sample: int | None = None) -> Sizes:
        train, validation, test = (len(self.data.frames[split]) for split in ("train", "validation", "test"))
        if self.plan.folds > 1:
            pool = train + validation
            train, validation = pool - pool // self.plan.folds, pool // self.plan.folds
        return Sizes(min(train, sample or train), validation, test, self.fits)

    def trials(self) -> list[Trial]:
        return self.ledger.trials(self.name)

    @property
    def has_ended_trial(self) -> bool:
        return any(trial.ended for trial in self.trials())

    def refit_of(self, original: Trial) -> Trial | None:
        return next((t for t in self.trials() if t.refit_of == original.number and self.has_weights(t)), None)

    def outcome(self) -> dict[str, Any] | None:
        """The ensemble's members and scores. They are kept in the model folder, so the two cannot disagree."""
        if not self.model.exists():
            return None
        with naming_damage(self.model / MANIFEST):
            manifest = read_json(self.model / MANIFEST)
        if manifest["outcome"] is None:  # the first trial's model, which stands in until the search ends
            return None
        return manifest["outcome"] | {"model_id": manifest["id"]}

    def require_outcome(self) -> dict[str, Any]:
        if (outcome := self.outcome()) is None:
            raise InputError(f"The run has no ensemble yet. Resume it, or build one with `tunery ensemble {self.run}`.")
        return outcome

    def members(self) -> list[Trial]:
        """The ensemble's trials, as they were before any refit."""
        trials = {trial.number: trial for trial in self.trials()}
        return [trials[member["trial"]] for member in self.require_outcome()["members"]]

    def describe(self, trial: Trial) -> str:
        model = self.model_name(trial)
        kind = f"{trial.family} {Path(model).name}" if model else trial.family
        return f"{trial.name}: {kind}" if trial.name else kind

    def backbone(self, folder: str | None) -> Backbone | None:
        return Backbone.load(self.run / "backbones" / folder) if folder else None

    def backbones(self) -> list[Backbone]:
        return [Backbone.load(self.run / "backbones" / folder) for folder in self.plan.backbones.values()]

    def model_name(self, trial: Trial) -> str | None:
        return next((name for name, folder in self.plan.backbones.items() if folder == trial.backbone), None)

    def trial_path(self, trial: Trial) -> Path:
        return self.path / "trials" / f"{trial.number:04d}"

    def save_fit(self, trial: Trial, fit: Fit) -> None:
        stem = self.trial_path(trial) / f"fold{fit.fold}-seed{fit.seed}"
        if fit.state is not None:
            _save_state(fit.state, stem.with_suffix(".safetensors"))
        arrays: Any = {"rows": fit.rows, "validation": fit.validation}
        with replacing(stem.with_suffix(".npz")) as draft:
            np.savez(draft, **arrays if fit.test is None else arrays | {"test": fit.test})

    def adopt(self, trial: Trial, source: "TaskFolder", reorder: Callable[[Fit], Fit] = lambda fit: fit) -> Trial:
        """Copy another run's trial on the same rows, with its predictions and weights."""
        adopted = replace(trial, task=self.name, number=len(self.trials()))
        for fit in source.stored_fits(trial):
            self.save_fit(adopted, reorder(fit))
        for file in source.weights(trial):
            copy(file, self.trial_path(adopted) / file.name)
        self.ledger.record(adopted)
        return adopted

    def checkpoint_path(self, trial: Trial) -> Path:
        """Named by the format: an earlier one's has other parameters, so its trial starts afresh."""
        return self.trial_path(trial) / f"checkpoint-{FORMAT}.safetensors"

    def save_checkpoint(self, trial: Trial, checkpoint: State) -> None:
        _save_state(checkpoint, self.checkpoint_path(trial))

    def checkpoint(self, trial: Trial) -> State | None:
        """None also if it is damaged, since the trial can start afresh."""
        try:
            return load_file(self.checkpoint_path(trial))
        except (FileNotFoundError, SafetensorError):
            return None

    def weights(self, trial: Trial) -> list[Path]:
        return sorted(self.trial_path(trial).glob("fold*.safetensors"))

    def has_weights(self, trial: Trial) -> bool:
        return trial.state == "finished" and len(self.weights(trial)) == len(trial.fit_scores)

    def discard_weights(self, trial: Trial) -> None:
        if trial.number not in self._discarded:
            for file in self.weights(trial):
                remove(file)
            self._discarded.add(trial.number)

    def validation_predictions(self, trial: Trial) -> np.ndarray | None:
        """One per selection row, averaged over seeds. None if the trial ended before it covered them all."""
        total = np.zeros((len(self.selection_rows), self.data.problem.width), np.float32)
        counts = np.zeros((len(total), 1), np.float32)
        for fit in self.stored_fits(trial):
            total[fit.rows] += fit.validation
            counts[fit.rows] += 1
        return total / counts if counts.all() else None

    def test_predictions(self, trial: Trial) -> np.ndarray:
        return np.mean([fit.test for fit in self.stored_fits(trial) if fit.test is not None], axis=0)

    @property
    def judged_rows(self) -> list[Example]:
        """What a finished model is scored on: the test rows if they have labels, or else the selection rows."""
        return self.data.examples("test") if self.has_test_labels else self.selection_rows

    def judged_predictions(self, trials: list[Trial]) -> list[np.ndarray]:
        predict: Any = self.test_predictions if self.has_test_labels else self.validation_predictions
        return list(map(predict, trials))

    def stored_fits(self, trial: Trial) -> list[Fit]:
        """Without their weights."""
        fits = []
        for file in sorted(self.trial_path(trial).glob("fold*.npz")):
            with naming_damage(file), np.load(file) as arrays:
                fold, seed = map(int, re.findall(r"\d+", file.stem))
                fits.append(Fit(fold, seed, **arrays))
        return fits


def _save_state(state: State, path: Path) -> None:
    # safetensors writes an array's memory as it lies, so a transposed one would come back wrong.
    contiguous = {name: np.require(array, requirements="C") for name, array in state.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(contiguous))
