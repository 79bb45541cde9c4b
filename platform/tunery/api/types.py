"""The types of what users pass to the API, and of what they get back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NotRequired, Protocol, TypeAlias, TypedDict

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    from tunery_trainables.model import Model


class ReadKeys(TypedDict, total=False):
    """How to read a file, as keywords. `ReadOptions` explains and checks them."""

    delimiter: str | None
    encoding: str | None
    header: bool | None
    quotes: bool | None
    sheet: str | None
    decimal: Literal[".", ","] | None
    literal_labels: bool | None


class HasPath(Protocol):
    """A `Run`, for the modules that it is built on."""

    @property
    def path(self) -> Path: ...


TableSource: TypeAlias = (
    "str | Path | DataFrame | Dataset | DatasetDict | Sequence[object] | Mapping[str, Sequence[object]]"
)
"""A file, a folder, a Hub or published name, or rows in memory."""

ModelSource: TypeAlias = "str | Path | Model | HasPath"
"""A model, a run, or what `load` takes."""

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"
Column: TypeAlias = str | int
"""By name or number."""
Place: TypeAlias = str | Path


class SweepKeys(ReadKeys, total=False):
    """A sweep file's keys, as keywords. `Sweep` explains and checks them."""

    validation: "TableSource | None"
    test: "TableSource | None"
    unlabelled: "TableSource | None"
    labels: Place | None
    validation_labels: Place | None
    test_labels: Place | None
    label: Column | Sequence[Column] | None
    text: Column | Sequence[Column]
    pair: Column | None
    options: Sequence[Column]
    spans: Column | Sequence[Column]
    before: Column | None
    after: Column | None
    id: Column | None
    group: Column | None
    split: Column | None
    time: Column | None
    time_format: str | None
    slices: Column | Sequence[Column]
    extras: Column | Sequence[Column]
    regression: bool
    validation_share: float
    test_share: float
    split_seed: int
    near_duplicates: bool
    max_rows: int | None

    name: str | None
    metric: str | None
    positive: str | int | bool | None
    model: Place | Sequence[Place]
    models: Place | Sequence[Place]
    families: "str | Sequence[Json] | Mapping[str, Json] | None"
    parameters: "Mapping[str, Json]"
    max_length: int | None
    recipes: "Sequence[Mapping[str, Json]]"
    sampler: Literal["tpe", "random", "grid"]
    trials: int | None
    early_stopping: bool
    folds: int | None
    seeds: int
    method: Literal["auto", "best", "average", "vote", "greedy"]
    max_members: int | None
    splits: int
    refit: bool

    tasks: "Sequence[Mapping[str, Json]]"
    budget: str | float | None
    seed: int
    workers: int | None
    cpus_per_trial: int | None
    gpus_per_trial: float | None
    checkpoint_every: str | float
    share_text: bool
    out: Place | None
    address: str | None
    tracking_uri: str | None
    strict: bool


class DryRunTask(TypedDict):
    name: str
    metric: str
    rows: dict[str, int]
    columns: dict[str, str | list[str] | None]
    kind: str
    classes: list[str]
    folds: int
    models: list[str]


class DryRun(TypedDict):
    """What a sweep understood of its data, before any training."""

    status: str
    warnings: list[str]
    tasks: list[DryRunTask]


class TaskResult(TypedDict):
    """A task's ensemble and its scores."""

    name: str
    metric: str
    method: str
    validation: float | None
    test: float | None
    interval: list[float] | None
    best_single: "dict[str, Json]"
    members: "list[dict[str, Json]]"
    slices: "list[dict[str, Json]]"
    model: str
    compression: NotRequired["dict[str, Json]"]
    outlook: "dict[str, Json] | None"


class Summary(TypedDict):
    """What `tunery run --json` prints."""

    status: str
    warnings: list[str]
    run: str
    mlflow_run_id: str | None
    seconds: float
    trials: dict[str, int]
    tasks: list[TaskResult]
    repeats: "list[dict[str, Json]]"


class TrialResult(TypedDict):
    """One line of a leaderboard."""

    task: str
    trial: int
    title: str
    family: str
    model: str | None
    name: str | None
    state: str
    whole: bool
    share: float
    rows: int | None
    extent: str
    validation: float | None
    adjusted: float | None
    spread: float | None
    weight: float
    seconds: float
    config: "dict[str, Json]"
