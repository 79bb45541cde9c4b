"""Bring MLflow up to date with a run folder. Doing it again adds nothing."""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from xxhash import xxh3_64

from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.tracking.addresses import database_file
from tunery.tracking.client import experiment_id
from tunery.tracking.embedded import RUN

STATUSES = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "partial": "FINISHED",
    "stopped": "KILLED",
    "interrupted": "KILLED",
}  # every other state is FAILED; the tag `tunery.state` has the exact one
KEY, DIGEST, REPORT = "tunery.key", "tunery.digest", "tunery.report"


class Mirror:
    def __init__(self, run: RunFolder, client: MlflowClient) -> None:
        self.run, self.client, self.experiment = run, client, experiment_id(client)
        self.local = database_file(client.tracking_uri) is not None
        self.lock = FileLock(run.path / ".mirror.lock")  # `tunery sync` may run beside the sweep's own mirror
        self.ids: dict[str, str] = {}  # MLflow's run for each key
        self.digests: dict[str, str | None] = {}
        self.reports: dict[str, str | None] = {}
        self.described: set[str] = set()  # have their parameters, which MLflow lets no one change
        self.deleted: set[str] = set()  # by the user, who does not want them back
        self._read_existing(f"tags.`{RUN}` = '{run.id}'")

    def sweep_id(self) -> str:
        return self._id("sweep", self.run.path.name, self.run.manifest["created"], {"tunery.kind": "sweep"})

    def ensemble_id(self, task: str, model_id: str) -> str:
        key = _ensemble_key(task, model_id)
        if key in self.deleted:  # a registered model must not lie where `mlflow gc` clears up
            self.client.restore_run(self.ids[key])
        return self.ids[key]

    def sync(self) -> None:
        with self.lock:
            self._sync()

    def _sync(self) -> None:
        # Read in this order, so that whatever the status and the outcomes speak of is in the ledger.
        status = self.run.status()
        outcomes = {task: outcome for task in self.run.tasks.values() if (outcome := task.outcome())}
        self.sweep_id()
        for task in self.run.tasks.values():
            for trial in task.trials():
                self._sync_trial(task, trial)
        for task, outcome in outcomes.items():
            self._sync_ensemble(task, outcome)
        self._sync_sweep(status.state, list(outcomes.values()))
        if status.state != "running":
            self._sync_report([_ensemble_key(task.name, outcome["model_id"]) for task, outcome in outcomes.items()])

    def _sync_sweep(self, state: str, outcomes: list[dict[str, Any]]) -> None:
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
        tags["tunery.ensemble_runs"] = ", ".join(self.ids[_ensemble_key(o["name"], o["model_id"])] for o in outcomes)
        params = {"seed": sweep["seed"], "tasks": ", ".join(self.run.tasks)}
        params |= {f"version.{library}": version for library, version in versions.items()}
        self._update("sweep", state, params, _at_step(scores, 0), tags, ended=_last_written(self.run))

    def _sync_report(self, keys: list[str]) -> None:
        with_text = self.local or self.run.manifest["sweep"].get("share_text", False)
        written = self.run.report.read_bytes() if self.run.report.exists() else b""
        digest = xxh3_64(json.dumps([with_text, keys]).encode() + written).hexdigest()
        if not (stale := [key for key in keys if self.reports.get(key) != digest and key not in self.deleted]):
            return
        page = written.decode() if with_text and written else _render(self.run, with_text)
        for key in stale:
            self._log_report(self.ids[key], page)
            self.client.set_tag(self.ids[key], REPORT, digest)
            self.reports[key] = digest

    def _log_report(self, run_id: str, page: str) -> None:
        """It quotes rows, so it is as private as the run folder. A store on this disk keeps a file's mode."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, self.run.report.name)
            file.touch(0o600)
            file.write_text(page, encoding="utf-8")
            self.client.log_artifact(run_id, str(file))

    def _sync_trial(self, task: TaskFolder, trial: Trial) -> None:
        key, name = f"{task.name}/{trial.number}", f"{task.name} {trial.number}: {task.describe(trial)}"
        if not trial.whole:
            name += f" ({trial.extent})"
        self._id(key, name, trial.started, self._child_tags(task, "trial"))
        params = {"family": trial.family, "model": task.model_name(trial), "seed": trial.seed, **trial.config}
        metrics = _trial_metrics(trial, _metric_key(task.plan.metric))
        error = trial.error if self.local else _error_type(trial.error)
        tags = {"tunery.trial": trial.number, "tunery.error": error, "tunery.refit_of": trial.refit_of}
        if trial.ended:  # only now is its extent known
            tags |= {"mlflow.runName": name, "tunery.whole": trial.whole, "tunery.extent": trial.extent or None}
        self._update(key, trial.state, params, metrics, tags, ended=trial.started + trial.seconds)

    def _sync_ensemble(self, task: TaskFolder, outcome: dict[str, Any]) -> None:
        key = _ensemble_key(task.name, outcome["model_id"])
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
        if key in self.ids:
            return self.ids[key]
        with self.lock:
            self._read_existing(f"tags.`{RUN}` = '{self.run.id}' and tags.`{KEY}` = '{key}'")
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
        params = {} if key in self.described else params
        # One fixed time stamp makes a repeated value the same row, which MLflow ignores.
        stamp = _milliseconds(ended or self.run.manifest["created"])
        self.client.log_batch(
            self.ids[key],
            metrics=[Metric(name, value, stamp, step) for name, value, step in metrics],
            params=[Param(name, _text(value)) for name, value in params.items() if value is not None],
            tags=[RunTag(k, _text(v)) for k, v in {**tags, "tunery.state": state}.items() if v is not None],
        )
        self.described.add(key)
        if state == "running":
            self.client.update_run(self.ids[key], "RUNNING")
        else:
            self.client.set_terminated(self.ids[key], STATUSES.get(state, "FAILED"), _milliseconds(ended))
        self.client.set_tag(self.ids[key], DIGEST, digest)  # last, so that a half-done update is done again
        self.digests[key] = digest

    def _read_existing(self, query: str) -> None:
        page = None
        while page is None or page.token:
            token, order = getattr(page, "token", None), ["attributes.start_time"]
            page = self.client.search_runs([self.experiment], query, ViewType.ALL, order_by=order, page_token=token)
            # Those that were written to come first, as a slow server may have carried out one request twice.
            for found in sorted(page, key=lambda found: (DIGEST not in found.data.tags, _is_deleted(found))):
                self._adopt(found)

    def _adopt(self, found: Run) -> None:
        key, tags = found.data.tags[KEY], found.data.tags
        if self.ids.setdefault(key, found.info.run_id) != found.info.run_id:
            if not _is_deleted(found):
                self.client.delete_run(found.info.run_id)
            return
        self.digests[key], self.reports[key] = tags.get(DIGEST), tags.get(REPORT)
        if found.data.params:
            self.described.add(key)
        if _is_deleted(found):
            self.deleted.add(key)


def _is_deleted(found: Run) -> bool:
    return found.info.lifecycle_stage != "active"


def _ensemble_key(task: str, model_id: str) -> str:
    return f"{task}/ensemble/{model_id}"


def _last_written(run: RunFolder) -> float:
    """When the ledger or a model last changed. MLflow shows the score with the latest time stamp."""
    files = [run.ledger.path, *(task.model for task in run.tasks.values())]
    return max((file.stat().st_mtime for file in files if file.exists()), default=run.manifest["created"])


def _render(run: RunFolder, with_text: bool) -> str:
    from tunery.report.page import render  # slow to import, and seldom needed

    return render(run, with_text=with_text)


def _error_type(error: str | None) -> str | None:
    """All that a remote server learns of an error, whose message may quote a row."""
    found = re.match(r"[A-Z]\w*(?=: )", error or "")
    return found[0] if found else None


def _trial_metrics(trial: Trial, metric: str) -> list[tuple[str, float, int]]:
    """`validation_*` is kept for whole trials on held-out rows, so that sorting by it compares like with like."""
    if not trial.ended:  # a retry would draw its curve again
        return _at_step({"seconds": trial.seconds}, 0) if trial.state == "interrupted" else []
    if trial.refit_of is not None:
        score = f"in_sample_{metric}"
    elif trial.whole:
        score = f"validation_{metric}"
    else:
        score = f"partial_validation_{metric}"
    metrics = _at_step({score: trial.score, "seconds": trial.seconds, "share": trial.share, "rows": trial.rows}, 0)
    for step, point in enumerate(trial.curve):
        curve = {f"curve/{score}": point.score, "curve/training_loss": point.loss, "curve/fraction": point.fraction}
        metrics += _at_step(curve, step)
    return metrics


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
