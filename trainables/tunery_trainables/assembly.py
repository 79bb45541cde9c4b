"""From a family's name and a flat configuration to a model, with its transforms around it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, make_dataclass
from functools import cache, partial
from typing import Any

from tunery_trainables.bases.transform import Transform, all_transforms
from tunery_trainables.config import Config, Workload
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Family, Space, get_family
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.base import Problem


@cache
def config_type(family: str) -> type:
    """A dataclass with every parameter that a trial of this family can have."""
    bases = (*(transform.Config for transform in all_transforms()), get_family(family).Config)
    return make_dataclass("Config", [], bases=bases, frozen=True, kw_only=True)


def default_space(family: str, workload: Workload) -> Space:
    owners = [*all_transforms(), get_family(family)]
    return {name: domain for owner in owners for name, domain in owner.space(workload).items()}


def default_starts(family: str, workload: Workload) -> list[dict[str, Any]]:
    shared = {name: value for t in all_transforms() for name, value in t.starts(workload)[0].items()}
    return [shared | start for start in get_family(family).starts(workload)]


def needed_space(given: Given) -> Space:
    return {name: choices for transform in all_transforms() for name, choices in transform.needed(given).items()}


def check(family: str, config: Mapping[str, Any], given: Given) -> None:
    """Raise an InputError if the family or a transform cannot work on this task."""
    complete = config_type(family)(**config)
    for name, choices in needed_space(given).items():
        if getattr(complete, name) == getattr(config_type(family), name):
            raise InputError(f"The training rows cannot be learnt from without {name}. Set it to {choices[0]}.")
    for owner in _parts(family, complete):
        owner.check(complete, given)


def requirements(family: str, config: Mapping[str, Any]) -> list[str]:
    """The names of the packages, beyond tunery's own, that this model needs when it is served."""
    complete = config_type(family)(**config)
    return [name for owner in _parts(family, complete) for name in owner.requirements(complete)]


def estimate_cost(family: str, config: Mapping[str, Any], workload: Workload) -> Cost:
    complete, resized = config_type(family)(**config), workload
    for transform in _active_transforms(complete):
        resized = transform.resize(complete, resized)
    cost = get_family(family).cost(complete, resized)
    return cost._replace(train=cost.train * resized.rows / workload.rows)


def assemble(
    family: str,
    config: Mapping[str, Any],
    problem: Problem,
    backbone: Backbone | None,
    device: str = "cpu",
    unlabelled: Sequence[Example] = (),
) -> Family:
    complete, kind = config_type(family)(**config), get_family(family)
    make: Callable[[Problem], Family] = partial(kind, config=_own(complete, kind), backbone=backbone, device=device)
    for transform in reversed(_active_transforms(complete)):
        make = partial(transform, make, config=transform.Config(**_own(complete, transform)), unlabelled=unlabelled)
    return make(problem)


def rewriting(config: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of those transforms that change the texts that are predicted."""
    names = {field.name for it in all_transforms() if it.rewrites() for field in fields(it.Config)}
    return {name: value for name, value in config.items() if name in names}


def own_parameters(family: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a family's own parameters that a configuration sets."""
    return {field.name: config[field.name] for field in fields(get_family(family).Config) if field.name in config}


def shortened(family: str, config: Mapping[str, Any], share: float) -> dict[str, Any]:
    """The configuration whose whole schedule is this share of the given one's."""
    if share >= 1:
        return dict(config)
    return dict(config) | get_family(family).shortened(config_type(family)(**config), share)


def _active_transforms(complete: Config) -> list[type[Transform]]:
    return [transform for transform in all_transforms() if transform.is_on(complete)]


def _parts(family: str, complete: Config) -> list[type[Family]]:
    return [*_active_transforms(complete), get_family(family)]


def _own(complete: Config, owner: type[Family]) -> dict[str, Any]:
    return {field.name: getattr(complete, field.name) for field in fields(owner.Config)}
