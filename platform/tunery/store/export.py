"""Writing a self-contained model folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from tunery.common.errors import InputError
from tunery.data.seen import seen_files
from tunery.store.backbones import check_backbone
from tunery.store.files import link, replacing, tensor_names, write_array, write_json
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery.store.verification import require_working
from tunery_trainables.assembly import config_type
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST, Model


def export_model(
    task: TaskFolder,
    run_id: str,
    members: list[Trial],
    blend: Blend,
    decision: Decision,
    outcome: dict[str, Any] | None,
    target: Path | None = None,
) -> None:
    """Into the task's own model folder, unless a `target` is given. A model that does not work replaces nothing."""
    _check_files(task, members)
    data = task.data
    refitted = any(member.refit_of is not None for member in members)
    seen = seen_files(data, ["train", "validation", "test", "spare"] if refitted else ["train", "validation"])
    with replacing(target or task.model) as folder:
        entries = []
        for trial in members:
            states = {file: f"members/{trial.number:04d}-{file.name}" for file in task.weights(trial)}
            for file, name in states.items():
                link(file, folder / name)
            backbone = f"backbones/{trial.backbone}" if trial.backbone else None
            if backbone and not (folder / backbone).exists():
                link(task.run / backbone, folder / backbone)
            # Defaults are written out, so that a later change to one cannot change this model.
            config = asdict(config_type(trial.family)(**trial.config))
            entry = {"trial": trial.number, "family": trial.family, "config": config, "backbone": backbone}
            entries.append(entry | {"states": list(states.values())})
        trials = [[member.number, member.started] for member in members]
        identity = json.dumps([run_id, task.name, trials, blend.to_dict(), decision.to_dict()])
        manifest = {
            "format": FORMAT,
            "id": xxh3_128(identity.encode()).hexdigest(),
            "run": run_id,
            "task": task.name,
            "columns": data.columns.to_dict(),
            "label": data.label,
            **data.problem.to_dict(),
            "label_values": data.label_values or data.problem.labels,
            "metric": task.plan.metric,
            "positive": task.settings.positive,
            "published": data.published,
            "fingerprints": task.plan.fingerprints,
            "members": entries,
            "blend": blend.to_dict(),
            "decision": decision.to_dict(),
            "outcome": outcome,
        }
        for name, array in seen.items():
            write_array(folder / name, array)
        write_json(folder / MANIFEST, manifest)
        if target is None and not _is_first_of_a_live_run(task):
            require_working(Model(folder), known_as=f"The new model of {task.path}")


def _check_files(task: TaskFolder, members: list[Trial]) -> None:
    for trial in members:
        for file in task.weights(trial):
            try:
                tensor_names(file)
            except InputError as error:
                raise InputError(f"{error} Or delete it, and `tunery ensemble` leaves that trial out.") from error
    for backbone in {trial.backbone for trial in members if trial.backbone}:
        check_backbone(task.run / "backbones" / backbone)


def _is_first_of_a_live_run(task: TaskFolder) -> bool:
    """Then workers have just restored these weights and predicted, and the budget has no seconds for doing it again."""
    return task.outcome() is None and RunFolder(task.run).status().state == "running"
