"""A task's rows, split and labelled: what the search trains on and the run folder keeps."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from xxhash import xxh3_128

from tunery.data.hashing import mix
from tunery.data.splits import SPLITS
from tunery_trainables.errors import naming_damage
from tunery_trainables.examples import UNSEEN, Example
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.problems.base import Problem
from tunery_trainables.problems.kinds import load_problem

# Kept beside the user's columns, under names that none of them has.
TARGET, GROUP, HASH = OWN_COLUMNS = ["__target__", "__group__", "__hash__"]
UNLABELLED = "unlabelled"  # rows for pseudo-labelling and distilling, which belong to no split
SPARE = "spare"  # labelled rows that the split left out, and that only a refit learns from


def to_examples(frame: pd.DataFrame, columns: Columns, problem: Problem) -> list[Example]:
    """A frame's examples with their targets and groups. Without an id column, a row's number is its id."""
    examples = columns.examples(frame)
    has_ids = columns.id in frame.columns
    ids = [example.id for example in examples] if has_ids else map(str, (frame.index + 1).tolist())
    targets = [None if target != target else problem.target_type(target) for target in frame[TARGET].tolist()]
    rows = zip(examples, ids, targets, frame[GROUP].tolist(), strict=True)
    return [Example(name, it.segments, target, group, *it[4:]) for it, name, target, group in rows]


@dataclass(eq=False)
class TaskData:
    columns: Columns
    problem: Problem
    label: str
    frames: dict[str, pd.DataFrame] = field(repr=False)  # by split; indexed by position in the source
    english: bool = True
    notices: list[str] = field(default_factory=list)
    published: str | None = None
    label_values: list[Any] | None = None  # the classes as a DataFrame had them, if not as text
    unlabelled: pd.DataFrame | None = field(default=None, repr=False)
    own_validation: bool = False  # the user or the source chose the validation rows
    spare: pd.DataFrame | None = field(default=None, repr=False)
    group: str | None = None  # the column whose values the split kept together
    near_duplicates: bool = True  # whether it kept those together too
    _examples: dict[str, list[Example]] = field(default_factory=dict, init=False, repr=False)

    def examples(self, split: str) -> list[Example]:
        if split not in self._examples:
            self._examples[split] = to_examples(self.frame(split), self.columns, self.problem)
        return self._examples[split]

    def _all_frames(self) -> dict[str, pd.DataFrame]:
        others = {UNLABELLED: self.unlabelled, SPARE: self.spare}
        return self.frames | {name: self.frames["train"][:0] if it is None else it for name, it in others.items()}

    def frame(self, split: str) -> pd.DataFrame:
        """A split, the unlabelled rows or the spare ones."""
        return self._all_frames()[split]

    def table(self, split: str) -> pd.DataFrame:
        """The used columns and the label, as the user wrote them; all columns of an unlabelled test file."""
        return self.frames[split].drop(columns=OWN_COLUMNS).reset_index(drop=True)

    def row_hashes(self, split: str) -> np.ndarray:
        return self.frame(split)[HASH].to_numpy()

    def row_keys(self, split: str) -> np.ndarray:
        """Equal for two rows with the same inputs and the same target."""
        return self.row_hashes(split) ^ mix(self._hashed_targets(self.frames[split]).view("u8"))

    def _hashed_targets(self, frame: pd.DataFrame) -> np.ndarray:
        """Unseen labels count as one, as they did when format 1 stored its fingerprints."""
        targets = frame[TARGET].fillna(np.inf).to_numpy("<f8")
        return np.maximum(targets, UNSEEN) if self.problem.classes else targets

    def fingerprints(self) -> dict[str, str]:
        """A digest of each split's inputs and targets, in order."""
        digests = {}
        for split in (*SPLITS, UNLABELLED):
            frame = self.frame(split)
            digest = xxh3_128(json.dumps(self.problem.to_dict()).encode())
            digest.update(self._hashed_targets(frame).tobytes())
            for name in self.columns.inputs:
                digest.update("\x1f".join([*frame[name].str.strip().tolist(), "\x1e"]).encode())
            digests[split] = digest.hexdigest()
        return digests

    def differing_columns(self, other: Self) -> list[str]:
        """Those beside the inputs and the label whose cells differ, for splits of the same length."""
        names = [*self.columns.slices, *self.columns.extras, *filter(None, [self.columns.id])]

        def cells(data: Self, name: str) -> list[list[str]]:
            return [frame[name].str.strip().tolist() for frame in data.frames.values() if name in frame]

        return [name for name in names if cells(self, name) != cells(other, name)]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for split, frame in self._all_frames().items():
            if split in SPLITS or len(frame):
                frame.to_parquet(folder / f"{split}.parquet", index=True)
        facts = {
            name: getattr(self, name)
            for name in ("label", "english", "notices", "published", "label_values", "own_validation")
        }
        facts |= {"group": self.group, "near_duplicates": self.near_duplicates}
        facts |= {"columns": self.columns.to_dict(), "problem": self.problem.to_dict()}
        (folder / "task.json").write_text(json.dumps(facts, indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        with naming_damage(folder / "task.json"):
            facts = json.loads((folder / "task.json").read_text(encoding="utf-8"))
        facts["columns"] = Columns.from_dict(facts["columns"])
        facts["problem"] = load_problem(facts["problem"])
        others = [name for name in (UNLABELLED, SPARE) if (folder / f"{name}.parquet").exists()]
        facts |= {name: _read_frame(folder / f"{name}.parquet") for name in others}
        return cls(frames={split: _read_frame(folder / f"{split}.parquet") for split in SPLITS}, **facts)

    def describe(self) -> list[str]:
        """What was understood, a line per topic."""
        rows = ", ".join(f"{len(frame):,} {split}" for split, frame in self.frames.items())
        if len(self.frames["test"]) and self.frames["test"][TARGET].isna().all():
            rows += " (unlabelled)"
        if self.unlabelled is not None:
            rows += f"; {len(self.unlabelled):,} more without labels"
        roles = self.columns.to_dict() | {"label": self.label}
        named = "; ".join(f"{role} = {_joined(names)}" for role, names in roles.items() if names)
        inputs = "text pairs" if self.columns.pair else "texts"
        inputs += " with marked spans" if self.columns.spans else ""
        task = self.problem.describe(inputs, self.frames["train"][TARGET].to_numpy())
        return [f"Rows: {rows}", f"Columns: {named}", *task]


def _read_frame(file: Path) -> pd.DataFrame:
    with naming_damage(file):
        return pd.read_parquet(file)


def _joined(names: str | Sequence[str]) -> str:
    return names if isinstance(names, str) else ", ".join(names)
