"""The values that one parameter may take, and their form in Optuna."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tunery.common.errors import InputError

Params = dict[str, Any]
"""What Optuna draws: numbers and indices, by name."""


class Suggester(Protocol):
    """The part of an Optuna trial that a domain uses."""

    def suggest_categorical(self, name: str, choices: Any) -> Any: ...
    def suggest_int(self, name: str, low: int, high: int, *, log: bool) -> int: ...
    def suggest_float(self, name: str, low: float, high: float, *, log: bool) -> float: ...


class Domain(Protocol):
    """The values that one parameter may take."""

    def suggest(self, trial: Suggester, name: str) -> Any: ...

    def nearest(self, name: str, value: Any) -> Params:
        """The draws that come closest to a value. This is how a start obeys a narrowed space."""


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class Choices:
    values: list[Any]

    def suggest(self, trial: Suggester, name: str) -> Any:
        # Optuna takes only plain scalars as choices, so it draws an index.
        return self.values[trial.suggest_categorical(name, range(len(self.values)))]

    def nearest(self, name: str, value: Any) -> Params:
        def distance(choice: Any) -> float:
            return abs(choice - value) if _is_number(choice) and _is_number(value) else 1e9 * (choice != value)

        return {name: self.values.index(min(self.values, key=distance))}


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    whole: bool = False

    def suggest(self, trial: Suggester, name: str) -> float:
        if self.whole:
            return trial.suggest_int(name, int(self.low), int(self.high), log=self.log)
        return self._clip(_rounded(trial.suggest_float(name, self.low, self.high, log=self.log)))

    def nearest(self, name: str, value: Any) -> Params:
        value = self._clip(value if _is_number(value) else (self.low + self.high) / 2)
        return {name: round(value) if self.whole else value}

    def _clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)


class Weight:
    """One class's weight, from 0.1 to 10, so that two differ by up to 100:1. The cube keeps most draws mild."""

    def suggest(self, trial: Suggester, name: str) -> float:
        return 10 ** (trial.suggest_float(name, -1, 1, log=False) ** 3)

    def nearest(self, name: str, value: float) -> Params:
        return {name: float(np.cbrt(np.clip(math.log10(value), -1, 1)))}


@dataclass(frozen=True)
class PerClass:
    """A weight for each class, normalised to mean one."""

    domains: Mapping[str, Domain]
    rows: np.ndarray  # per class

    def suggest(self, trial: Suggester, name: str) -> dict[str, float]:
        weights = [domain.suggest(trial, f"{name}.{n}") for n, domain in enumerate(self.domains.values())]
        mean = sum(weights) / len(weights)
        return {label: _rounded(weight / mean) for label, weight in zip(self.domains, weights, strict=True)}

    def nearest(self, name: str, value: Any) -> Params:
        weights = np.array(list(value.values())) if isinstance(value, dict) else self.rows ** -float(value)
        weights = weights / math.sqrt(weights.min() * weights.max())
        params: Params = {}
        for n, domain in enumerate(self.domains.values()):
            params |= domain.nearest(f"{name}.{n}", float(weights[n]))
        return params


@dataclass(frozen=True)
class Exponent:
    """One exponent on the inverse class frequencies."""

    domain: Domain
    rows: np.ndarray

    def suggest(self, trial: Suggester, name: str) -> Any:
        return self.domain.suggest(trial, name)

    def nearest(self, name: str, value: Any) -> Params:
        if isinstance(value, dict):
            rarity = np.log(self.rows).mean() - np.log(self.rows)
            value = float(rarity @ np.log(list(value.values())) / (rarity @ rarity or 1))
        return self.domain.nearest(name, value)


def parse_domain(name: str, setting: Any, check: Callable[[Any], Any]) -> Choices | Range:
    """A list is a choice, a mapping is a range, and anything else is fixed. `check` vets one value."""
    if not isinstance(setting, dict):
        values = setting if isinstance(setting, list) else [setting]
        if not values:
            raise InputError(f"{name} has an empty list of choices. Give at least one.")
        return Choices([check(value) for value in values])
    if not {"low", "high"} <= set(setting) <= {"low", "high", "log"}:
        raise InputError(f"Bad range for {name}: write {{low: ..., high: ...}}, with `log: true` if wanted.")
    low, high, log = check(setting["low"]), check(setting["high"]), setting.get("log", False)
    if not (_is_number(low) and _is_number(high) and isinstance(log, bool)) or low > high or (log and low <= 0):
        raise InputError(f"Bad range for {name}: give numbers with low <= high, both above 0 if `log: true`.")
    # A parameter that takes fractions still gets whole values from whole bounds, such as epochs from 2 to 4.
    looks_whole = type(setting["low"]) is type(setting["high"]) is int and low >= 1 and not log
    return Range(low, high, log, whole=isinstance(low, int) or looks_whole)
