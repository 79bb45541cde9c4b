"""A model folder, loaded for prediction."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from tunery_trainables.assembly import assemble
from tunery_trainables.caching import forget_rows
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.kinds import load_decision
from tunery_trainables.encoders.backbone import FACTS, Backbone
from tunery_trainables.errors import InputError, naming_damage
from tunery_trainables.examples import Example
from tunery_trainables.family import Family, get_family
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.inputs.rows import Rows, as_columns
from tunery_trainables.migration import FORMAT, migrated
from tunery_trainables.problems.kinds import load_problem

MANIFEST = "model.json"
CHUNK = 4096  # rows predicted at once, which bounds memory

Label = str | int | float | bool
Predictions = NDArray[np.float32]
Outputs = dict[str, list[Label] | Predictions]


class _Member(NamedTuple):
    family: str
    config: dict[str, Any]
    backbone: str | None
    states: list[str]


class Model:
    """An ensemble that predicts like a single model. Each member is a list of fitted models, averaged.

    Rows are texts, tuples with a value per input column, dicts, a dict of columns, or a table.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        with naming_damage(self.folder / MANIFEST):
            stored = json.loads((self.folder / MANIFEST).read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(f"The model in {folder} was written by a newer tunery. Upgrade tunery to load it.")
            self.manifest = migrated(stored)
            self.columns = Columns.from_dict(self.manifest["columns"])
            self.problem = load_problem(self.manifest)
            self.blend = Blend.from_dict(self.manifest["blend"])
            self.decision = load_decision(self.manifest["decision"])
            self._labels = tuple(self.manifest["label_values"])
            self._members = [_Member(*(entry[key] for key in _Member._fields)) for entry in self.manifest["members"]]

    @property
    def labels(self) -> list[Label]:
        """The classes, in the order of `predict_proba`'s columns."""
        return list(self._labels)

    def predict(self, rows: Rows) -> list[Label]:
        """A label or a number for each row."""
        return self.decide(self.predict_proba(rows))

    def predict_proba(self, rows: Rows) -> Predictions:
        """A line for each row, with a probability per class, or with the one number."""
        return self.predict_examples(self.columns.examples(as_columns(rows, self.columns)))

    def predict_table(self, rows: Rows) -> Outputs:
        """The columns `prediction`, and `probability_CLASS` for each class."""
        return self.output_columns(self.predict_proba(rows))

    def predict_examples(self, examples: Sequence[Example]) -> Predictions:
        chunks = [np.empty((0, self.problem.width), np.float32)]
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            chunks.append(self.blend([np.mean([fit.predict(chunk) for fit in m], axis=0) for m in self.members]))
            forget_rows()
        return np.concatenate(chunks)

    def decide(self, predictions: Predictions) -> list[Label]:
        """The answers for what `predict_proba` gave. A metric that favours rare classes may overrule the likeliest."""
        return self.problem.answers(self.decision.decide(predictions), self._labels)

    def output_columns(self, predictions: Predictions) -> Outputs:
        shares = {f"probability_{label}": predictions[:, n] for n, label in enumerate(self.problem.labels)}
        return {"prediction": self.decide(predictions), **shares}

    def loaded(self) -> Self:
        """With its weights read now, so that it no longer matters what becomes of the folder."""
        try:
            self.predict_proba(dict.fromkeys(self.columns.inputs, "a"))
        except FileNotFoundError:  # a file that only one family reads, such as a word head
            with naming_damage(self.folder):
                raise
        return self

    @cached_property
    def members(self) -> list[list[Family]]:
        return [self._restore(member) for member in self._members]

    def _restore(self, member: _Member) -> list[Family]:
        backbone, device = None, "cpu"
        if member.backbone:
            needs_torch = get_family(member.family).needs_torch()
            backbone = _checked_backbone(self.folder / member.backbone, needs_torch)
            device = best_device() if needs_torch else "cpu"
        fits = []
        for file in member.states:
            with naming_damage(self.folder / file):
                state = load_file(self.folder / file)
            fits.append(assemble(member.family, member.config, self.problem, backbone, device))
            fits[-1].restore(state)
        return fits


def _checked_backbone(folder: Path, has_weights: bool) -> Backbone:
    """The libraries that read these files later would not say which one is broken."""
    weights = {folder / "model.safetensors"} if has_weights else set()
    for file in sorted(weights.union(folder.glob("*.safetensors"))):
        with naming_damage(file), safe_open(file, "np"):  # reads only the header, and checks the length by it
            pass
    for file in (folder / "config.json", folder / "tokenizer.json"):
        with naming_damage(file):
            json.loads(file.read_bytes())
    with naming_damage(folder / FACTS):
        return Backbone.load(folder)


def best_device() -> str:
    import torch  # a model of n-grams or in ONNX never needs it

    return "cuda" if torch.cuda.is_available() else "cpu"
