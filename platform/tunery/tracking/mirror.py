"""Bring MLflow up to date with a run folder. Doing it again adds nothing."""

import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag, ViewType
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT, MLFLOW_RUN_NAME, MLFLOW_RUN_NOTE
from xxhash import xxh3_64

from tunery.data.wording import counted
from tunery.selection.metrics import metric_sign
from tunery.store.ledger import Trial, best_first
from tunery.store.review import outlook_of
from tunery.store.run_folder import RunFolder, Status
from tunery.store.summary import validation_score
from tunery.store.task_folder import TaskFolder
from tunery.tracking import descriptions
from tunery.tracking.addresses import database_file
from tunery.tracking.client import experiment_id
from tunery.tracking.embedded import RUN
from tunery.tracking.links import KIND, LEADERBOARD, SWEEP, run_page, runs_page, sweep_name

STATUSES = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "partial": "FINISHED",
    "stopped": "KILLED",
    "interrupted": "KILLED",
}  # every other state is FAILED; the tag `tunery.state` has the exact one
KEY, DIGEST, REPORT = "tunery.key", "tunery.digest", "tunery.report"
STEPS = 100  # to a fit, so that a step is a percentage of its schedule


class Value(NamedTuple):
    name: str
    value: float
    step: int = 0
    time: float | None = None  # since the epoch; by default, when its run ended


class Mirror:
    def __init__(self, run: RunFolder, client: MlflowClient) -> None:
        self.run, self.client, self.experiment = run, client, experiment_id(client)
        self.local = database_file(client.tracking_uri) is not None
        self.with_text = self.local or run.manifest["sweep"].get("share_text", False)
        self.name = sweep_name(run)
        self.lock = FileLock(run.path / ".mirror.lock")  # `tunery sync` may run beside the sweep's own mirror
        self.ids: dict[str, str] = {}  # MLflow's run for each key
        self.digests: dict[str, str | None] = {}
        self.reports: dict[str, str | None] = {}
        self.described: set[str] = set()  # have their parameters, which MLflow lets no one change
        self.with_data: set[str] = set()
        self.deleted: set[str] = set()  # by the user, who does not want them back
        self._read_existing(f"tags.`{RUN}` = '{run.id}'")

    def sweep_id(self) -> str:
        return self._id("sweep", self.name, self.run.manifest["created"], {KIND: "sweep"})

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
        self._sync_sweep(status, list(outcomes.values()))
        if status.state != "running":
            self._sync_report(["sweep", *(_ensemble_key(task.name, it["model_id"]) for task, it in outcomes.items())])

    def _sync_sweep(self, status: Status, outcomes: list[dict[str, Any]]) -> None:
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
        tags |= {MLFLOW_RUN_NAME: self.name, MLFLOW_RUN_NOTE: self._describe_sweep(status, outcomes)}
        tasks = [task for task in self.run.tasks.values() if task.planned]
        self._update("sweep", status.state, params, _values(scores), tags, tasks, _last_written(self.run))

    def _describe_sweep(self, status: Status, outcomes: list[dict[str, Any]]) -> str:
        by_name, several = {outcome["name"]: outcome for outcome in outcomes}, len(self.run.tasks) > 1
        # MLflow folds all but the first few lines, so the links share the first.
        links, paragraphs = [] if status.state == "running" else [self._report_link()], []
        for name, task in self.run.tasks.items():
            if several:
                paragraphs += [f"### {descriptions.plain(name)}", " · ".join(self._trial_links(task))]
            else:
                links += self._trial_links(task)
            if name in by_name:
                paragraphs += descriptions.result(by_name[name] | {"outlook": outlook_of(self.run, task)})
        links += [f"{counted(len(status.warnings), 'warning')} below"] if status.warnings else []
        warnings = descriptions.warnings(status.warnings, self.with_text)
        return descriptions.joined([" · ".join(links), *paragraphs, *warnings])

    def _trial_links(self, task: TaskFolder) -> list[str]:
        ranked = [it for it in best_first(task.trials()) if it.usable and f"{task.name}/{it.number}" in self.ids]
        if not ranked:
            return []
        best, order = ranked[0], (LEADERBOARD, metric_sign(task.plan.metric))
        title = f"Best trial: {best.number}, {task.describe(best)}"
        if (score := validation_score(task, best)) is not None:  # a model compressed after folds has none
            title += f", validation {score:.3f}"
        search = f"tags.`{RUN}` = '{self.run.id}' and tags.`tunery.task` = '{task.name}' and tags.`{KIND}` = 'trial'"
        return [
            descriptions.link(title, run_page(self.experiment, self.ids[f"{task.name}/{best.number}"])),
            descriptions.link("All trials, the best first", runs_page(self.experiment, search, order)),
        ]

    def _report_link(self) -> str:
        return descriptions.link("Open the report", run_page(self.experiment, self.sweep_id(), self.run.report.name))

    def _sync_report(self, keys: list[str]) -> None:
        with_text = self.with_text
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
        key, name = f"{task.name}/{trial.number}", f"{self._prefix(task)} {trial.number}: {task.describe(trial)}"
        if not trial.whole:
            name += f" ({trial.extent})"
        self._id(key, name, trial.started, self._child_tags(task, "trial"))
        params = {"family": trial.family, "model": task.model_name(trial), "seed": trial.seed, **trial.config}
        error = trial.error if self.local else _error_type(trial.error)
        tags = {"tunery.trial": trial.number, "tunery.error": error, "tunery.refit_of": trial.refit_of}
        about = f"Trial {trial.number} of {self._sweep_link()}. {self._report_link()}"
        tags |= {MLFLOW_RUN_NAME: name, MLFLOW_RUN_NOTE: about}
        if trial.ended:  # only now is its extent known
            tags |= {"tunery.whole": trial.whole, "tunery.extent": trial.extent or None}
        ended = max([trial.started + trial.seconds, *(point.time or 0 for point in trial.curve)])
        self._update(key, trial.state, params, _trial_values(task, trial), tags, [task], ended)

    def _sync_ensemble(self, task: TaskFolder, outcome: dict[str, Any]) -> None:
        key = _ensemble_key(task.name, outcome["model_id"])
        self._id(key, name := f"{self._prefix(task)} ensemble", None, self._child_tags(task, "ensemble"))
        numbers = [member["trial"] for member in outcome["members"]]
        params = {
            "method": outcome["method"],
            "members": ", ".join(map(str, numbers)),
            "weights": ", ".join(f"{member['weight']:.3g}" for member in outcome["members"]),
        }
        tags = {"tunery.member_runs": ", ".join(self.ids[f"{task.name}/{number}"] for number in numbers)}
        about = [f"The model of {self._sweep_link()}. {self._report_link()}", *descriptions.result(outcome)]
        tags |= {MLFLOW_RUN_NAME: name, MLFLOW_RUN_NOTE: descriptions.joined([*about, descriptions.members(outcome)])}
        self._update(key, "finished", params, _values(_scores(outcome)), tags, [task])

    def _prefix(self, task: TaskFolder) -> str:
        return f"{self.name} {task.name}" if len(self.run.tasks) > 1 else self.name

    def _sweep_link(self) -> str:
        return descriptions.link(self.name, run_page(self.experiment, self.sweep_id()))

    def _child_tags(self, task: TaskFolder, kind: str) -> dict[str, str]:
        return {"mlflow.parentRunId": self.sweep_id(), "tunery.task": task.name, KIND: kind}

    def _id(self, key: str, name: str, started: float | None, tags: dict[str, str]) -> str:
        if key in self.ids:
            return self.ids[key]
        with self.lock:
            self._read_existing(f"tags.`{RUN}` = '{self.run.id}' and tags.`{KEY}` = '{key}'")
            if key not in self.ids:
                tags = tags | {RUN: self.run.id, KEY: key, SWEEP: self.name}
                self.ids[key] = self.client.create_run(self.experiment, _milliseconds(started), tags, name).info.run_id
        return self.ids[key]

    def _update(
        self,
        key: str,
        state: str,
        params: Mapping[str, Any],
        metrics: list[Value],
        tags: Mapping[str, Any],
        tasks: list[TaskFolder],
        ended: float | None = None,
    ) -> None:
        tags = {**tags, SWEEP: self.name}  # an earlier release gave none
        digest = xxh3_64(json.dumps([state, metrics, tags]).encode()).hexdigest()
        if self.digests.get(key) == digest or key in self.deleted:
            return
        params = {} if key in self.described else params
        # A fixed time stamp makes a repeated value the same row, which MLflow ignores.
        stamp = ended or self.run.manifest["created"]
        self.client.log_batch(
            self.ids[key],
            metrics=[Metric(it.name, it.value, _milliseconds(it.time or stamp), it.step) for it in metrics],
            params=[Param(name, _text(value)) for name, value in params.items() if value is not None],
            tags=[RunTag(k, _text(v)) for k, v in {**tags, "tunery.state": state}.items() if v is not None],
        )
        self.described.add(key)
        if key not in self.with_data:
            self.client.log_inputs(self.ids[key], list(map(_data_set, tasks)))
            self.with_data.add(key)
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
        if found.inputs and found.inputs.dataset_inputs:
            self.with_data.add(key)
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


def _data_set(task: TaskFolder) -> DatasetInput:
    """By the file's name and a hash of its rows, so that runs on the same rows show the same data set."""
    digest = xxh3_64(json.dumps(task.plan.fingerprints, sort_keys=True).encode()).hexdigest()[:8]
    name = "/".join(Path(task.settings.data).parts[-2:]) if task.settings.data else task.name
    data_set = Dataset(name, digest, "local", json.dumps({"uri": name}))
    return DatasetInput(data_set, [InputTag(MLFLOW_DATASET_CONTEXT, "training")])


def _trial_values(task: TaskFolder, trial: Trial) -> list[Value]:
    """`validation_*` is kept for whole trials on held-out rows, so that sorting by it compares like with like."""
    metric, values = _metric_key(task.plan.metric), []
    rows = "validation" if trial.refit_of is None else "in_sample"
    for number, point in enumerate(trial.curve):
        curve = {f"curve/{rows}_{metric}": point.score, "curve/training_loss": point.loss}
        # A point of format 1 has no time. It keeps the step that it was logged with, or it would be drawn twice.
        step = number if point.time is None else round(point.fraction * task.fits * STEPS)
        values += _values(curve | {"curve/fraction": point.fraction}, step, point.time)
    if not trial.ended:
        return values + (_values({"seconds": trial.seconds}) if trial.state == "interrupted" else [])
    if trial.refit_of is None and not (trial.whole and trial.usable):
        rows = "partial_validation"
    score = validation_score(task, trial)
    final = {f"{rows}_{metric}": score, f"unadjusted_{metric}": trial.score if trial.refit_of is None else None}
    final |= {LEADERBOARD: score if trial.usable else None}
    final |= {"seconds": trial.seconds, "share": trial.share, "rows": trial.rows}
    return values + _values(final, task.fits * STEPS)


def _scores(outcome: dict[str, Any]) -> dict[str, float | None]:
    metric, single = _metric_key(outcome["metric"]), outcome["best_single"]
    low, high = outcome["interval"] or (None, None)
    return {
        f"{prefix}{split}_{metric}": scores[split]
        for prefix, scores in (("", outcome), ("best_single_", single))
        for split in ("validation", "test")
    } | {f"test_{metric}_low": low, f"test_{metric}_high": high}


def _metric_key(metric: str) -> str:
    return metric.rpartition(":")[2]  # of a user's module:function


def _values(values: Mapping[str, float | None], step: int = 0, time: float | None = None) -> list[Value]:
    return [Value(name, value, step, time) for name, value in values.items() if value is not None]


def _milliseconds(seconds: float | None) -> Any:
    return seconds and int(seconds * 1000)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
