"""A task's search space: its arms, their starts, and its recipes."""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tunery.common.errors import InputError
from tunery.search.domains import Domain, Params, Suggester
from tunery.search.evidence import Entry, shipped
from tunery.search.parameters import CLASS_WEIGHTS, domain_of, finite_values, parameter_names
from tunery.store.ledger import Trial
from tunery.sweep import Recipe, Task
from tunery_trainables.assembly import check, config_type, default_space, default_starts, needed_space
from tunery_trainables.config import Workload
from tunery_trainables.errors import unknown
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.base import Problem

DEFAULT_FAMILIES = ("ngram", "probe", "finetune")
STARTING_EXPONENTS = {"macro_f1": 0.5, "f1": 0.5, "mcc": 0.5, "balanced_accuracy": 1.0}
LARGEST_GRID = 10_000


class Candidate(NamedTuple):
    """A configuration that could become a trial."""

    arm: "Arm"
    config: dict[str, Any]
    params: Params | None = None
    origin: str = "search"
    name: str | None = None
    turn: int = 0  # a start's place among its arm's starts
    rows: int | None = None  # a recipe's sample
    completes: Trial | None = None  # a shortened or sampled trial, which it must outdo
    unsampled: bool = False  # it is worth all the time left, and not just a part


@dataclass(frozen=True, eq=False)
class Arm:
    """One family on one pretrained model."""

    family: str
    model: str | None
    workload: Workload
    domains: dict[str, Domain]

    @property
    def key(self) -> str:
        return f"{self.family} {self.model}" if self.model else self.family

    def suggest(self, trial: Suggester) -> dict[str, Any]:
        # Each arm has names of its own, since a rate that suits one model ruins another.
        return {name: domain.suggest(trial, f"{self.key} {name}") for name, domain in self.domains.items()}

    def nearest(self, config: dict[str, Any], origin: str, turn: int = 0) -> Candidate:
        """The point of this arm that is closest to a configuration."""
        wanted = vars(config_type(self.family)()) | config
        params: Params = {"arm": self.key}
        for name, domain in self.domains.items():
            params |= domain.nearest(f"{self.key} {name}", wanted[name])
        config = config | self.suggest(_Replay(params))
        return Candidate(self, config, params, f"{origin} {self.key} {json.dumps(config)}", turn=turn)

    def grid_point(self, config: dict[str, Any]) -> Candidate:
        return Candidate(self, config, origin=f"grid {self.key} {json.dumps(config)}")


@dataclass(frozen=True)
class _Replay:
    params: Params

    def _drawn(self, name: str, *_: Any, **__: Any) -> Any:
        return self.params[name]

    suggest_categorical = suggest_int = suggest_float = _drawn


def searched_families(task: Task) -> dict[str, dict[str, Any]]:
    if task.families is not None:
        return task.families
    return {} if task.recipes else {family: {} for family in DEFAULT_FAMILIES}


def own_models(parameters: dict[str, Any]) -> list[str]:
    models = parameters.get("model") or []
    return [str(model) for model in (models if isinstance(models, list) else [models])]


class Space:
    """What a task may try: its arms, their starts, and its recipes."""

    def __init__(
        self,
        task: Task,
        problem: Problem,
        train: list[Example],
        metric: str,
        models: list[str],
        workload: Callable[[str | None], Workload],
    ) -> None:
        self.task, self.problem, self.models, self.workload = task, problem, models, workload
        counts = np.bincount(problem.targets(train), minlength=problem.width) if problem.classes else 1
        self.given = Given(problem, train, has_unlabelled=task.unlabelled is not None)
        self.needed = needed_space(self.given)
        # A class without training rows is sampled, about as often as the other one occurs.
        self.class_rows = np.where(counts, counts, np.max(counts)).astype(float)
        self.starting_exponent = STARTING_EXPONENTS.get(metric, 0.0)
        self._check_shared_parameters()
        self.arms = {
            arm.key: arm
            for family, parameters in searched_families(task).items()
            for arm in self._arms(family, parameters)
        }
        self.recipes = [self._recipe(recipe) for recipe in task.recipes]
        starts = self._grid if task.sampler == "grid" else self._starts
        self.starts = list({start.origin: start for arm in self.arms.values() for start in starts(arm)}.values())

    def first_start(self, arm: Arm) -> Candidate:
        return next(start for start in self.starts if start.arm is arm)

    def point_of(self, entry: Entry, arm: Arm) -> Candidate:
        """The nearest to an entry of the portfolio."""
        return arm.nearest(entry.applied_to(self._wanted_starts(arm)[0]), "portfolio")

    def _arms(self, family: str, parameters: dict[str, Any], search: bool = True) -> list[Arm]:
        models: list[Any] = [None]
        if get_family(family).pretrained:
            models = own_models(parameters) or self.models
            if not (own_models(parameters) or self.task.models):
                models = shipped().suited_to(family, models)
            parameters = {name: value for name, value in parameters.items() if name != "model"}
        shared = {
            name: value for name, value in self.task.shared_parameters().items() if name in parameter_names(family)
        }
        arms = []
        for model in models:
            workload = self.workload(model)
            fixed = {name: choices[0] for name, choices in self.needed.items()}
            searched = self._searched(family, workload) if search and self.task.sampler != "grid" else fixed
            domains = {
                name: domain_of(family, name, setting, self.problem, self.class_rows)
                for name, setting in (searched | shared | parameters).items()
            }
            arms.append(Arm(family, model, workload, domains))
            self._check(arms[-1])
        return arms

    def _check(self, arm: Arm) -> None:
        """Refuse now what would fail in a trial. Every listed value is tried, one parameter at a time."""
        base = arm.nearest({}, "check").config
        changes = [{name: value} for name, domain in arm.domains.items() for value in finite_values(domain) or []]
        for change in [{}, *(change for change in changes if base | change != base)]:
            check(arm.family, base | change, self.given._replace(backbone=arm.workload.backbone))

    def _searched(self, family: str, workload: Workload) -> dict[str, Any]:
        weighs_classes = self.problem.classes and CLASS_WEIGHTS in parameter_names(family)
        return default_space(family, workload) | self.needed | ({CLASS_WEIGHTS: "search"} if weighs_classes else {})

    def _starts(self, arm: Arm) -> list[Candidate]:
        return [arm.nearest(start, "start", turn) for turn, start in enumerate(self._wanted_starts(arm))]

    def _wanted_starts(self, arm: Arm) -> list[dict[str, Any]]:
        """Before they are rounded and moved into the space, which must happen only once."""
        weights = {CLASS_WEIGHTS: self.starting_exponent} if CLASS_WEIGHTS in arm.domains else {}
        return [weights | start for start in default_starts(arm.family, arm.workload)]

    def _grid(self, arm: Arm) -> list[Candidate]:
        """Every combination of the sweep's lists. The first start fills in all other parameters."""
        lists = {name: finite_values(domain) for name, domain in arm.domains.items()}
        for name, values in lists.items():
            if values is None:
                raise InputError(f"{name} is a range, but a grid or a recipe needs values. List them.")
        points = list(itertools.islice(itertools.product(*filter(None, lists.values())), LARGEST_GRID + 1))
        if len(points) > LARGEST_GRID:
            raise InputError(f"The grid of {arm.family} has over {LARGEST_GRID:,} points. Use sampler: tpe.")
        first = default_starts(arm.family, arm.workload)[0]
        configs = [first | dict(zip(lists, point, strict=True)) for point in points]
        return list(map(arm.grid_point, configs))

    def _recipe(self, recipe: Recipe) -> Candidate:
        parameters = dict(recipe.model_extra or {}) | ({"model": recipe.model} if recipe.model else {})
        arm = self._arms(recipe.family, parameters, search=False)[0]
        point, *others = self._grid(arm)
        if others:
            raise InputError(f"The recipe {recipe.name!r} has a list of choices. Give one value, or use families.")
        if sum(other.name == recipe.name for other in self.task.recipes) > 1:
            raise InputError(f"Two recipes are called {recipe.name!r}. Rename one.")
        # A recipe means what it says: what it leaves out takes the family's default, not a start's value.
        config = {name: point.config[name] for name in arm.domains}
        return Candidate(arm, config, origin=f"recipe {recipe.name}", name=recipe.name, rows=recipe.rows)

    def _check_shared_parameters(self) -> None:
        families = [*searched_families(self.task), *(recipe.family for recipe in self.task.recipes)]
        if not families:
            raise InputError("The sweep has nothing to train. List a family or a recipe.")
        names = sorted({name for family in families for name in parameter_names(family)})
        for name in self.task.parameters:
            if name not in names:
                raise unknown("parameter", name, names)
