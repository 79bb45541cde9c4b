"""Writing a self-contained model folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128

from tunery.store.files import link, replacing, write_array, write_json
from tunery.store.ledger import Trial
from tunery.store.task_folder import TaskFolder
from tunery_trainables.assembly import config_type
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.model import FORMAT, MANIFEST, SEEN_ROWS


def export_model(
    task: TaskFolder,
    run_id: str,
    members: list[Trial],
    blend: Blend,
    outcome: dict[str, Any] | None,
    target: Path | None = None,
) -> None:
    data = task.data
    refitted = any(member.refit_of is not None for member in members)
    seen = [data.row_hashes(split) for split in ("train", "validation", "test")[: 3 if refitted else 2]]
    with replacing(target or task.model) as folder:
        entries = []
        for trial in members:
            states = {file: f"members/{trial.number:04d}-{file.name}" for file in task.weights(trial)}
            for file, name in states.items():
                link(file, folder / name)
            backbone = trial.backbone and f"backbones/{trial.backbone}"
            if backbone and not (folder / backbone).exists():
                link(task.run / backbone, folder / backbone)
            # Defaults are written out, so that a later change to one cannot change this model.
            config = asdict(config_type(trial.family)(**trial.config))
            entry = {"trial": trial.number, "family": trial.family, "config": config, "backbone": backbone}
            entries.append(entry | {"states": list(states.values())})
        identity = json.dumps([run_id, task.name, [[m.number, m.started] for m in members], blend.to_dict()])
        manifest = {
            "format": FORMAT,
            "id": xxh3_128(identity.encode()).hexdigest(),
            "run": run_id,
            "task": task.name,
            "columns": data.columns.to_dict(),
            "label": data.label,
            "kind": data.problem.kind,
            "labels": data.problem.labels,
            "label_values": data.label_values or data.problem.labels,
            "metric": task.plan.metric,
            "positive": task.settings.positive,
            "published": data.published,
            "fingerprints": task.plan.fingerprints,
            "members": entries,
            "blend": blend.to_dict(),
            "outcome": outcome,
        }
        write_array(folder / SEEN_ROWS, np.unique(np.concatenate(seen)))
        write_json(folder / MANIFEST, manifest)
