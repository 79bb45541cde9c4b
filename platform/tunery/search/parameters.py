"""Checking what a sweep says about a family's parameters."""

from dataclasses import fields
from functools import cache, partial
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from tunery.common.errors import InputError
from tunery.data.labels import find_label, label_key
from tunery.search.domains import Choices, Domain, Exponent, PerClass, Weight, parse_domain
from tunery.sweep import explain
from tunery_trainables.assembly import config_type
from tunery_trainables.errors import unknown
from tunery_trainables.problems.base import Problem

CLASS_WEIGHTS = "class_weights"
NAMED_EXPONENTS = {"none": 0.0, None: 0.0, "balanced": 1.0}
MOST_CLASSES_WEIGHED_APART = 3


def parameter_names(family: str) -> list[str]:
    return sorted(field.name for field in fields(config_type(family)))


def domain_of(family: str, name: str, setting: Any, problem: Problem, rows: np.ndarray) -> Domain:
    """`rows` counts the training rows of each class."""
    if name not in parameter_names(family):
        raise unknown(f"{family} parameter", name, parameter_names(family))
    if name != CLASS_WEIGHTS:
        return parse_domain(name, setting, partial(_checked, family, problem, name))
    if not problem.classes:
        raise InputError("class_weights needs a task with classes. Remove it.")
    if setting == "search":
        if problem.width <= MOST_CLASSES_WEIGHED_APART:
            return PerClass({label: Weight() for label in problem.labels}, rows)
        setting = {"low": 0.0, "high": 1.0, "log": False}
    if isinstance(setting, dict) and not _is_range(setting, problem):
        domains = {label: parse_domain(name, it, _weight) for label, it in _by_label(setting, problem).items()}
        return PerClass(domains, rows)
    return Exponent(parse_domain(name, setting, partial(_weighting, problem)), rows)


def finite_values(domain: Domain) -> list[Any] | None:
    """All of a domain's values, if it is a list of them."""
    if isinstance(domain, Exponent):
        return finite_values(domain.domain)
    if isinstance(domain, PerClass):
        each = {label: finite_values(weight) or [] for label, weight in domain.domains.items()}
        return [{label: it[0] for label, it in each.items()}] if set(map(len, each.values())) == {1} else None
    return domain.values if isinstance(domain, Choices) else None


@cache
def _adapter(family: str) -> TypeAdapter:
    return TypeAdapter(config_type(family))


def _checked(family: str, problem: Problem, name: str, value: Any) -> Any:
    if name.endswith("_label") and value is not None:  # YAML reads many a class as a number or a truth value
        value = find_label(value, problem) or str(value)
    try:
        return getattr(_adapter(family).validate_python({name: value}), name)
    except ValidationError as errors:
        raise explain(errors, family) from None


def _is_range(setting: dict[Any, Any], problem: Problem) -> bool:
    keys = {label_key(str(key)) for key in setting}
    return "low" in keys and not keys <= set(map(label_key, problem.labels))


def _by_label(setting: dict[Any, Any], problem: Problem) -> dict[str, Any]:
    weights = dict.fromkeys(problem.labels, 1.0)
    for key, weight in setting.items():
        if (label := find_label(key, problem)) is None:
            raise unknown("class in class_weights", key, problem.labels)
        weights[label] = weight
    return weights


def _weight(value: Any) -> float:
    if not isinstance(value, int | float) or not value > 0:
        raise InputError(f"Bad class weight {value!r}: give a number above 0.")
    return float(value)


def _weighting(problem: Problem, value: Any) -> float | dict[str, float]:
    if isinstance(value, dict):
        return {label: _weight(weight) for label, weight in _by_label(value, problem).items()}
    if isinstance(value, str | None) and value in NAMED_EXPONENTS:
        return NAMED_EXPONENTS[value]
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        example = ", ".join(f"{label}: 1.0" for label in problem.labels[:3])
        raise InputError(
            f"Bad class_weights {value!r}: write weights by label, as {{{example}}}, "
            "or give an exponent from 0 to 1, none, balanced or search."
        )
    return float(value)
