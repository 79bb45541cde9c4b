"""The one schema behind sweep files, flags and the Python API."""

import io
import re
import reprlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from tunery.common.errors import InputError
from tunery.data import published
from tunery.data.rasa import is_rasa
from tunery.data.settings import FILE_FIELDS, YAML_SUFFIXES, DataSettings, Names
from tunery_trainables.errors import unknown

DEFAULT_BUDGET = 600.0
SPLIT_MARK = ".split"
SWEEP_SUFFIXES = YAML_SUFFIXES
MAX_SWEEP_CHARACTERS = 1_000_000  # with every alias written out
MAX_SWEEP_DEPTH = 50
_UNITS = {"h": 3600, "m": 60, "s": 1}


def _seconds(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"[\d.]+", value):
        return value
    part = r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
    if not re.fullmatch(f"(?:{part})+", text := value.strip().lower()):
        raise ValueError("write a time such as 90s, 10m or 1h30m")
    return sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(part, text))


def _as_families(value: object) -> object:
    if isinstance(value, str | list):
        items = [
            item if isinstance(item, dict) else {str(item): {}}
            for item in ([value] if isinstance(value, str) else value)
        ]
        value = {name: settings for item in items for name, settings in item.items()}
    return {name: settings or {} for name, settings in value.items()} if isinstance(value, dict) else value


Duration = Annotated[float, Field(gt=0), BeforeValidator(_seconds, json_schema_input_type=str | float)]
Schema = TypeVar("Schema", bound=BaseModel)
Parameters = dict[str, Any]
Families = Annotated[
    dict[str, Parameters],
    BeforeValidator(_as_families, json_schema_input_type=dict[str, Parameters | None] | list[str | Parameters] | str),
]
Method = Literal["auto", "best", "average", "vote", "greedy"]


class Recipe(BaseModel):
    """One named trial. Its other keys are parameters of its family."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: str
    family: str = "finetune"
    model: str | None = None
    rows: int | None = Field(None, ge=2, description="Train on a sample of this many rows.")


class Task(DataSettings):
    """One prediction problem, and what to search for it."""

    name: str | None = Field(None, description="Names the task's folder and its MLflow runs.")
    metric: str | None = Field(None, description="What to optimise. Default: macro_f1 for classes.")
    positive: str | None = Field(None, description="The positive class of the f1 metric.")
    models: Names = Field([], description="Pretrained models: Hub names or folders. Default: by budget.")
    families: Families | None = Field(
        None,
        description="The families to search, each with the parameters that it fixes or narrows. "
        "Default: ngram, probe and finetune, or none if there are recipes.",
    )
    parameters: Parameters = Field({}, description="Parameters for every family and recipe that has them.")
    max_length: int | None = Field(None, ge=8, description="The most tokens that a model reads of a row. Default: 256.")
    recipes: list[Recipe] = Field([], description="Fixed trials, which run first.")
    sampler: Literal["tpe", "random", "grid"] = Field("tpe", description="How configurations are drawn.")
    trials: int | None = Field(None, ge=1, description="Stop after this many trials of a task.")
    early_stopping: bool = Field(True, description="Stop hopeless trials.")
    folds: int | None = Field(None, ge=1, description="Cross-validation folds. Default: 5 for small data.")
    seeds: int = Field(1, ge=1, description="Train each configuration with this many seeds.")
    method: Method = Field("auto", description="How the ensemble is built.")
    max_members: int | None = Field(None, ge=1, description="The most models that prediction may run.")
    splits: int = Field(1, ge=1, description="Repeat the task on this many splits, for a mean and a spread.")
    refit: bool = Field(False, description="Train the members again on all labelled rows.")

    @field_validator("positive", mode="before")
    @classmethod
    def _boolean_as_label(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    def shared_parameters(self) -> Parameters:
        """Those for every family and recipe that has them."""
        return self.parameters | ({"max_length": self.max_length} if self.max_length else {})

    def repeats(self) -> list[Self]:
        """The task once per split. Each is a task of its own, since its rows differ."""
        if self.splits == 1:
            return [self]
        return [
            self.model_copy(update={"name": f"{self.name}{SPLIT_MARK}{n + 1}", "split_seed": self.split_seed + n})
            for n in range(self.splits)
        ]

    def resolve_paths(self, base: Path) -> Self:
        def located(model: Any) -> Any:
            if isinstance(model, list):
                return [located(each) for each in model]
            path = base / Path(str(model)).expanduser()
            return str(path.resolve()) if path.exists() or str(model).startswith((".", "~")) else model

        task = super().resolve_paths(base).model_copy(deep=True)
        for field in FILE_FIELDS:  # a bare name is a folder's, unless it is a published task's
            if (source := getattr(task, field)) and (base / source).is_dir() and not published.named(source):
                setattr(task, field, str((base / source).absolute()))
        if task.models:
            task.models = located(task.models)
        for recipe in task.recipes:
            recipe.model = located(recipe.model) if recipe.model else None
        for parameters in (task.families or {}).values():
            if "model" in parameters:
                parameters["model"] = located(parameters["model"])
        return task


class Sweep(Task):
    """A sweep file. Task keys at the top level describe its one task, or are defaults for those in `tasks`."""

    tasks: list[Task] = Field([], description="Several tasks, which share the workers and the budget.")
    budget: Duration | None = Field(None, description="Wall time. Default: 10m, or no limit with `trials`.")
    seed: int = Field(0, ge=0, lt=2**31, description="The seed of search and training.")
    workers: int | None = Field(None, ge=1, description="Trials at once. Default: as cores and memory allow.")
    cpus_per_trial: int | None = Field(None, ge=1, description="Default: 1 to 4, by the number of cores.")
    gpus_per_trial: float | None = Field(
        None, ge=0, le=1, description="Default: a quarter below base size, otherwise one. 0 trains on the CPU."
    )
    checkpoint_every: Duration = Field(60, description="The least time between two checkpoints of a trial.")
    share_text: bool = Field(False, description="Let a remote MLflow server have a report with rows' text.")
    out: str | None = Field(None, description="The run folder. Default: a new one in ./tunery-runs.")
    address: str | None = Field(None, description="A Ray cluster to join. Default: a private local one.")
    tracking_uri: str | None = Field(None, description="The MLflow server or database.")
    strict: bool = Field(False, description="Fail if any trial fails or any model cannot be loaded.")

    def resolve_paths(self, base: Path) -> Self:
        sweep = super().resolve_paths(base)
        if sweep.tasks:
            sweep.tasks = [task.resolve_paths(base) for task in sweep.tasks]
        if sweep.out:
            sweep.out = str((base / Path(sweep.out).expanduser()).absolute())
        return sweep

    def each_task(self) -> dict[str, Task]:
        """Every task by its name, with the top-level keys filled in."""
        shared = self.model_dump(include=set(Task.model_fields), exclude_unset=True)
        tasks: dict[str, Task] = {}
        for own in [task.model_dump(exclude_unset=True) for task in self.tasks] or [shared]:
            task = validate(Task, shared | {"name": None} | own)
            stem = Path(task.data or "data").name.split(".")[0]
            task.name = re.sub(r"[^\w.-]+", "-", task.name or stem).strip("-.")[:80] or "data"
            for repeat in task.repeats():
                if str(repeat.name).casefold() in map(str.casefold, tasks):
                    raise InputError(f"Two tasks are called {repeat.name!r}. Give each its own `name`.")
                tasks[str(repeat.name)] = repeat
        return tasks

    def seconds(self) -> float:
        """The budget in force."""
        counted = all(task.trials for task in self.each_task().values())
        return self.budget or (float("inf") if counted else DEFAULT_BUDGET)


def is_sweep_file(path: Path) -> bool:
    return path.suffix.lower() in SWEEP_SUFFIXES and not is_rasa(path.expanduser())


def load_sweep(file: Path | None, overrides: Mapping[str, Any]) -> Sweep:
    """A sweep file's settings, if there is one, under those given as flags or arguments."""
    if file and (home := str(file.absolute().parent)) not in sys.path:
        sys.path.append(home)  # for plug-ins beside the file; last, so that it shadows nothing
    given = _resolved(overrides, Path.cwd())
    settings = _resolved(_read(file), file.parent.absolute()) if file else {}
    for task in settings.get("tasks", []):
        task |= {key: value for key, value in given.items() if key in Task.model_fields and key != "name"}
    return validate(Sweep, settings | given)


def dump_sweep(settings: Mapping[str, Any]) -> str:
    text = io.StringIO()
    YAML().dump(settings, text)
    return text.getvalue()


def _resolved(settings: Mapping[str, Any], base: Path) -> dict[str, Any]:
    return validate(Sweep, settings).resolve_paths(base).model_dump(exclude_unset=True)


def _read(file: Path) -> dict[str, Any]:
    if is_rasa(file):
        raise InputError(f"{file} is Rasa data, and no sweep file. Write one that starts with `data: {file.name}`.")
    try:
        with file.open("rb") as opened:
            settings = _parse(opened.read(MAX_SWEEP_CHARACTERS + 1))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable text")
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{file}{place} is not valid YAML: {problem}. Fix it and save it as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{file} {error}") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply. Remove the extra levels, and any alias of itself.") from None
    except (ValueError, TypeError) as error:  # as for the date 2024-13-01, or a mapping as a key
        raise InputError(f"{file} is not valid YAML: {error}. Put that value in quotes.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} holds no settings. Write one `key: value` a line, starting with `data:`.")
    return settings


def _parse(text: bytes) -> object:
    # YAML 1.2, in which 1e-5 is a number, `no` is a word and a repeated key is an error.
    yaml = YAML(typ="safe", pure=True)
    if len(text) > MAX_SWEEP_CHARACTERS or _is_too_long(yaml.compose(text)):
        raise InputError(f"has over {MAX_SWEEP_CHARACTERS:,} characters with its aliases written out. Shorten it.")
    return yaml.load(text)


def _is_too_long(root: Node | None) -> bool:
    """An alias is cheap to parse, but all later work on the settings goes through it each time that it occurs."""
    size, waiting = 0, [(root, 0)] if root else []
    while waiting and size <= MAX_SWEEP_CHARACTERS:
        node, depth = waiting.pop()
        if depth > MAX_SWEEP_DEPTH:
            raise RecursionError
        size += len(node.value)  # a text's characters, or a collection's separators
        if isinstance(node, MappingNode):
            waiting += [(part, depth + 1) for pair in node.value for part in pair]
        elif not isinstance(node, ScalarNode):
            waiting += [(item, depth + 1) for item in node.value]
    return size > MAX_SWEEP_CHARACTERS


def validate(schema: type[Schema], settings: Mapping[str, Any]) -> Schema:
    try:
        return schema.model_validate(settings)
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"] == "extra_forbidden":
            keys = Task.model_fields if len(error["loc"]) > 1 else schema.model_fields
            raise unknown("sweep key", error["loc"][-1], sorted(keys)) from None
        raise explain(errors) from None


def explain(errors: ValidationError, owner: str = "") -> InputError:
    error = errors.errors()[0]
    reason = error["msg"].removeprefix("Value error, ")
    key = ".".join(map(str, [owner, *error["loc"]])).strip(".")
    value = "" if error["type"] == "missing" else f" {reprlib.repr(error['input'])}"
    return InputError(f"Bad {key}{value}: {reason[0].lower()}{reason[1:]}." if key else f"Bad settings: {reason}.")
