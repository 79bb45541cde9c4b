"""Bring MLflow up to date with a run folder. Doing it again adds nothing."""

import json
from collections.abc import Mapping
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from xxhash import xxh3_64

from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.tracking.addresses import database_file
from tunery.tracking.client import experiment_id

STATUSES = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "partial": "FINISHED",
    "stopped": "KILLED",
    "interrupted": "KILLED",
}  # every other state is FAILED; the tag `tunery.state` has the exact one
RUN, KEY, DIGEST = "tunery.run", "tunery.key", "tunery.digest"


class Mirror:
    def __init__(self, run: RunFolder, client: MlflowClient) -> None:
        self.run, self.client, self.experiment = run, client, experiment_id(client)
        self.local = database_file(client.tracking_uri) is not None
        self.ids: dict[str, str] = {}  # MLflow's run for each key
        self.digests: dict[str, str | None] = {}
        self.deleted: set[str] = set()  # by the user, who does not want them back
        self._read_existing()

    def sweep_id(self) -> str:
        return self._id("sweep", self.run.path.name, self.run.manifest["created"], {"tunery.kind": "sweep"})

    def ensemble_id(self, task: str, model_id: str) -> str:
        return self.ids[f"{task}/ensemble/{model_id}"]

    def sync(self) -> None:
        status = self.run.status()
        self.sweep_id()
        for task in self.run.tasks.values():
            for trial in task.trials():
                self._sync_trial(task, trial)
            if outcome := task.outcome():
                self._sync_ensemble(task, outcome)
        outcomes = [outcome for task in self.run.tasks.values() if (outcome := task.outcome())]
        several = len(self.run.tasks) > 1
        scores = {
            f"{outcome['name']}/{name}" if several else name: value
            for outcome in outcomes
            for name, value in _scores(outcome).items()
        }
        sweep, versions = self.run.manifest["sweep"], self.run.manifest["versions"]
        # Limits are tags, since a resume may change them and MLflow's parameters cannot change.
        tags = {f"tunery.{key}": sweep[key] for key in ("budget", "trials") if sweep.get(key)}
        tags["tunery.folder"] = str(self.run.path)
        params = {"seed": sweep["seed"], "tasks": ", ".join(self.run.tasks)}
        params |= {f"version.{library}": version for library, version in versions.items()}
        self._update("sweep", status.state, params, _at_step(scores, len(self.run.ledger.trials())), tags)

    def _sync_trial(self, task: TaskFolder, trial: Trial) -> None:
        key, metric = f"{task.name}/{trial.number}", _metric_key(task.plan.metric)
        name = f"{task.name} {trial.number}: {task.describe(trial)}"
        self._id(key, name, trial.started, self._child_tags(task, "trial"))
        params = {"family": trial.family, "model": task.model_name(trial), "seed": trial.seed, **trial.config}
        metrics = []
        for step, point in enumerate(trial.curve if trial.ended else []):  # a retry would draw its curve again
            curve = {f"curve/validation_{metric}": point.score, "curve/training_loss": point.loss}
            metrics += _at_step(curve | {"curve/fraction": point.fraction}, step)
        if trial.ended:
            metrics += _at_step({f"validation_{metric}": trial.score, "seconds": trial.seconds}, 0)
        # An error's message may quote a row, so a remote server gets only its type.
        error = trial.error and (trial.error if self.local else trial.error.partition(":")[0])
        tags = {"tunery.trial": trial.number, "tunery.error": error, "tunery.refit_of": trial.refit_of}
        self._update(key, trial.state, params, metrics, tags, ended=trial.started + trial.seconds)

    def _sync_ensemble(self, task: TaskFolder, outcome: dict[str, Any]) -> None:
        key = f"{task.name}/ensemble/{outcome['model_id']}"
        self._id(key, f"{task.name} ensemble", None, self._child_tags(task, "ensemble"))
        numbers = [member["trial"] for member in outcome["members"]]
        params = {
            "method": outcome["method"],
            "members": ", ".join(map(str, numbers)),
            "weights": ", ".join(f"{member['weight']:.3g}" for member in outcome["members"]),
        }
        tags = {"tunery.member_runs": ", ".join(self.ids[f"{task.name}/{number}"] for number in numbers)}
        self._update(key, "finished", params, _at_step(_scores(outcome), 0), tags)

    def _child_tags(self, task: TaskFolder, kind: str) -> dict[str, str]:
        return {"mlflow.parentRunId": self.sweep_id(), "tunery.task": task.name, "tunery.kind": kind}

    def _id(self, key: str, name: str, started: float | None, tags: dict[str, str]) -> str:
        if key not in self.ids:
            tags = tags | {RUN: self.run.id, KEY: key}
            self.ids[key] = self.client.create_run(self.experiment, _milliseconds(started), tags, name).info.run_id
        return self.ids[key]

    def _update(
        self,
        key: str,
        state: str,
        params: Mapping[str, Any],
        metrics: list[tuple[str, float, int]],
        tags: Mapping[str, Any],
        ended: float | None = None,
    ) -> None:
        digest = xxh3_64(json.dumps([state, metrics, tags]).encode()).hexdigest()
        if self.digests.get(key) == digest or key in self.deleted:
            return
        # One fixed time stamp makes a repeated value the same row, which MLflow ignores.
        stamp = _milliseconds(ended or self.run.manifest["created"])
        self.client.log_batch(
            self.ids[key],
            metrics=[Metric(name, value, stamp, step) for name, value, step in metrics],
            params=[Param(name, _text(value)) for name, value in params.items() if value is not None],
            tags=[RunTag(k, _text(v)) for k, v in {**tags, "tunery.state": state}.items() if v is not None],
        )
        if state == "running":
            self.client.update_run(self.ids[key], "RUNNING")
        else:
            self.client.set_terminated(self.ids[key], STATUSES.get(state, "FAILED"), _milliseconds(ended))
        self.client.set_tag(self.ids[key], DIGEST, digest)  # last, so that a half-done update is done again
        self.digests[key] = digest

    def _read_existing(self) -> None:
        page, query = None, f"tags.`{RUN}` = '{self.run.id}'"
        while page is None or page.token:
            page = self.client.search_runs(
                [self.experiment], query, ViewType.ALL, page_token=getattr(page, "token", None)
            )
            for found in page:
                key = found.data.tags[KEY]
                self.ids[key], self.digests[key] = found.info.run_id, found.data.tags.get(DIGEST)
                if found.info.lifecycle_stage != "active":
                    self.deleted.add(key)


def _scores(outcome: dict[str, Any]) -> dict[str, float | None]:
    metric, single = _metric_key(outcome["metric"]), outcome["best_single"]
    return {
        f"{prefix}{split}_{metric}": scores[split]
        for prefix, scores in (("", outcome), ("best_single_", single))
        for split in ("validation", "test")
    }


def _metric_key(metric: str) -> str:
    return metric.rpartition(":")[2]  # of a user's module:function


def _at_step(values: Mapping[str, float | None], step: int) -> list[tuple[str, float, int]]:
    return [(name, value, step) for name, value in values.items() if value is not None]


def _milliseconds(seconds: float | None) -> Any:
    return seconds and int(seconds * 1000)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
