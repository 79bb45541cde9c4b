"""A model folder, loaded for prediction."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file

from tunery_trainables.assembly import assemble
from tunery_trainables.caching import forget_rows
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.kinds import load_decision
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Family
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.migration import FORMAT, migrated
from tunery_trainables.problems.kinds import load_problem

MANIFEST = "model.json"
CHUNK = 4096  # rows predicted at once, which bounds memory


class Model:
    """An ensemble that predicts like a single model. Each member is a list of fitted models, averaged."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        stored = json.loads((self.folder / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"The model in {folder} was written by a newer tunery. Upgrade tunery to load it.")
        self.manifest = migrated(stored)
        self.columns = Columns.from_dict(self.manifest["columns"])
        self.problem = load_problem(self.manifest)
        self.blend = Blend.from_dict(self.manifest["blend"])
        self.decision = load_decision(self.manifest["decision"])

    @property
    def labels(self) -> list[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        return self.manifest["label_values"]

    def predict(self, rows: Any) -> list[Any]:
        """A label or a number for each row. Rows are texts, tuples of the input columns, or a table."""
        return self.decide(self.predict_proba(rows))

    def predict_proba(self, rows: Any) -> np.ndarray:
        return self.predict_examples(self.columns.examples(self._table(rows)))

    def predict_table(self, rows: Any) -> dict[str, Any]:
        return self.output_columns(self.predict_proba(rows))

    def predict_examples(self, examples: Sequence[Example]) -> np.ndarray:
        chunks = [np.empty((0, self.problem.width), np.float32)]
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            chunks.append(self.blend([np.mean([fit.predict(chunk) for fit in m], axis=0) for m in self.members]))
            forget_rows()
        return np.concatenate(chunks)

    def decide(self, predictions: np.ndarray) -> list[Any]:
        """The answers for what `predict_proba` gave. A metric that favours rare classes may overrule the likeliest."""
        return self.problem.answers(self.decision.decide(predictions), self.labels)

    def output_columns(self, predictions: np.ndarray) -> dict[str, Any]:
        shares = {f"probability_{label}": predictions[:, n] for n, label in enumerate(self.problem.labels)}
        return {"prediction": self.decide(predictions)} | shares

    def loaded(self) -> Self:
        """With its weights read now, so that it no longer matters what becomes of the folder."""
        self.predict_examples(self.columns.examples({name: ["a"] for name in self.columns.inputs}))
        return self

    @cached_property
    def members(self) -> list[list[Family]]:
        return [[self._restore(member, file) for file in member["states"]] for member in self.manifest["members"]]

    def _restore(self, member: dict[str, Any], file: str) -> Family:
        backbone = Backbone.load(self.folder / member["backbone"]) if member["backbone"] else None
        device = best_device() if backbone and not backbone.graph.exists() else "cpu"
        fitted = assemble(member["family"], member["config"], self.problem, backbone, device)
        fitted.restore(load_file(self.folder / file))
        return fitted

    def _table(self, rows: Any) -> Any:
        names = self.columns.inputs
        if not hasattr(rows, "__iter__"):
            raise InputError(
                f"A model takes texts or a table, not a {type(rows).__name__}. For a file, use `tunery predict`."
            )
        if hasattr(rows, "column_names"):  # a datasets.Dataset
            return rows[:]
        if isinstance(rows, Mapping):
            return {name: [cells] for name, cells in rows.items()} if any(map(np.isscalar, rows.values())) else rows
        if hasattr(rows, "columns"):
            return rows
        records = [self._record(row) for row in ([rows] if isinstance(rows, str) else rows)]
        keys = dict.fromkeys(key for record in records for key in record) or names
        return {key: [record.get(key) for record in records] for key in keys}

    def _record(self, row: Any) -> Mapping[str, Any]:
        if isinstance(row, Mapping):
            return row
        names = self.columns.inputs
        cells = list(row) if isinstance(row, Iterable) and not isinstance(row, str | bytes) else [row]
        if len(cells) != len(names):
            raise InputError(f"This model reads {', '.join(names)}. Give {len(names)} value(s) per row, or a table.")
        return dict(zip(names, cells, strict=True))


def best_device() -> str:
    import torch  # a model of n-grams or in ONNX never needs it

    return "cuda" if torch.cuda.is_available() else "cpu"
