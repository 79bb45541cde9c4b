"""From a family's name and a flat configuration to a model, with its transforms around it."""

from collections.abc import Mapping
from dataclasses import fields, make_dataclass
from functools import cache
from typing import Any

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.examples import Problem
from tunery_trainables.family import Config, Cost, Family, Space, Workload, get_family
from tunery_trainables.transform import Transform, all_transforms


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


def estimate_cost(family: str, config: Mapping[str, Any], workload: Workload) -> Cost:
    complete, resized = config_type(family)(**config), workload
    for transform, settings in _active_transforms(complete):
        resized = transform.resize(settings, resized)
    cost = get_family(family).cost(complete, resized)
    return cost._replace(train=cost.train * resized.rows / workload.rows)


def assemble(
    family: str, config: Mapping[str, Any], problem: Problem, backbone: Backbone | None, device: str = "cpu"
) -> Family:
    complete, kind = config_type(family)(**config), get_family(family)
    model = kind(problem, _own(complete, kind), backbone, device)
    for transform, settings in reversed(_active_transforms(complete)):
        model = transform(model, settings)
    return model


def _active_transforms(complete: Config) -> list[tuple[type[Transform], Config]]:
    settings = [(transform, transform.Config(**_own(complete, transform))) for transform in all_transforms()]
    return [(transform, own) for transform, own in settings if own != transform.Config()]


def _own(complete: Config, owner: type[Family]) -> dict[str, Any]:
    return {field.name: getattr(complete, field.name) for field in fields(owner.Config)}
