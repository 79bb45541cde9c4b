"""A run as its user sees it."""

from functools import cached_property
from pathlib import Path
from statistics import stdev
from typing import TYPE_CHECKING, Unpack, cast

import pandas as pd

from tunery.api.models import load
from tunery.api.types import ReadKeys, Summary, TableSource, TrialResult
from tunery.common.errors import InputError
from tunery.store.ledger import best_first
from tunery.store.run_folder import RunFolder
from tunery.store.summary import summarise, validation_score
from tunery.sweep import dump_sweep
from tunery_trainables.assembly import shortened
from tunery_trainables.model import Model

if TYPE_CHECKING:
    from tunery.tracking.promotion import Promotion

SEARCH_KEYS = {"families", "models", "parameters", "max_length", "recipes", "sampler", "splits", "trials"}


class Run:
    """A run folder: its trials, its scores and its model."""

    def __init__(self, path: str | Path, tracking_uri: str | None = None) -> None:
        self.folder, self.tracking_uri = RunFolder(path), tracking_uri
        self.path = self.folder.path

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def model(self) -> Model:
        return self.load()

    def load(self, task: str | None = None) -> Model:
        return load(self.path, task)

    def summary(self) -> Summary:
        return cast(Summary, summarise(self.folder))

    def trials(self, task: str | None = None) -> list[TrialResult]:
        """Each task's trials, ranked by `adjusted`: the validation score once a class bias is taken out."""
        self.folder.require_records()
        rows: list[TrialResult] = []
        for folder in self.folder.chosen_tasks(task):
            weights = {member["trial"]: member["weight"] for member in (folder.outcome() or {}).get("members", [])}
            rows += [
                {
                    "task": folder.name,
                    "trial": trial.number,
                    "title": folder.describe(trial),
                    "family": trial.family,
                    "model": folder.model_name(trial),
                    "name": trial.name,
                    "state": trial.state,
                    "whole": trial.whole,
                    "share": round(trial.share, 3),
                    "rows": trial.rows,
                    "extent": trial.extent,
                    "validation": trial.score,
                    "adjusted": validation_score(folder, trial),
                    "spread": stdev(trial.fit_scores) if len(trial.fit_scores) > 1 else None,
                    "weight": weights.get(trial.number, 0.0),
                    "seconds": round(trial.seconds, 1),
                    "config": trial.config,
                }
                for trial in best_first(folder.trials())
                if trial.refit_of is None
            ]
        return rows

    def leaderboard(self, task: str | None = None) -> pd.DataFrame:
        return pd.DataFrame(self.trials(task))

    def recipes(self, task: str | None = None) -> str:
        """A sweep file that trains just the ensemble's members again, as far as each really went."""
        tasks = []
        for folder in self.folder.chosen_tasks(task):
            members = [trial for trial in self.trials(folder.name) if trial["weight"]]
            if not members:
                raise InputError(f"{folder.name} has no ensemble yet. Resume the run first.")
            recipes = [
                {"name": m["name"] or f"trial-{m['trial']}", "family": m["family"]}
                | ({"model": m["model"]} if m["model"] else {})
                | ({"rows": m["rows"]} if m["rows"] else {})
                | (m["config"] if m["whole"] else shortened(m["family"], m["config"], m["share"]))
                for m in members
            ]
            kept = {key: value for key, value in folder.plan.settings.items() if key not in SEARCH_KEYS}
            tasks.append(kept | {"trials": len(recipes), "recipes": recipes})
        return dump_sweep(tasks[0] if len(tasks) == 1 else {"tasks": tasks})

    def promote(
        self,
        name: str,
        task: str | None = None,
        *,
        alias: str = "champion",
        data: "TableSource | None" = None,
        label: str | None = None,
        labels: str | None = None,
        margin: float | None = None,
        force: bool = False,
        tracking_uri: str | None = None,
        **reading: Unpack[ReadKeys],
    ) -> "Promotion":
        """Register the model in MLflow and move an alias to it, if it passes the gate."""
        from tunery.tracking.gate import DEFAULT_MARGIN
        from tunery.tracking.promotion import promote

        margin = DEFAULT_MARGIN if margin is None else margin
        uri = tracking_uri or self.tracking_uri
        return promote(self.folder, task, name, alias, data, label, labels, margin, force, uri, **reading)
