"""Which settings the trials of one family and model differed in."""

from typing import Any, NamedTuple

from tunery.report.importance import Importance, flatten, importances
from tunery.report.wording import setting
from tunery.search.parameters import CLASS_WEIGHTS
from tunery.store.ledger import Trial

MOST_VALUES = 4  # that are listed
MOST_WEIGHTS = 3  # of single classes; more are one setting


class Varied(NamedTuple):
    name: str
    tried: str
    best: str  # in the best trial
    importance: Importance | None  # None with too few whole trials


class Settings(NamedTuple):
    varied: list[Varied]  # the most important first
    fixed: dict[str, Any]


def settings_of(ranked: list[Trial]) -> Settings:
    """Importance is among whole trials, as a shortened one's score is not that of its settings."""
    configs = [_flat(trial.config) for trial in ranked]
    whole = [trial for trial in ranked if trial.usable and trial.whole]
    found = importances([_flat(trial.config) for trial in whole], [trial.adjusted_score or 0 for trial in whole])
    weighed = {it.parameter: it for it in found}
    varied, fixed = [], {}
    for name in dict.fromkeys([*weighed, *(name for config in configs for name in config)]):
        values = list({repr(config.get(name)): config.get(name) for config in configs}.values())
        if len(values) == 1:
            fixed[name] = values[0]
        else:
            varied.append(Varied(name, _tried(values), _spelled(configs[0].get(name)), weighed.get(name)))
    return Settings(varied, fixed)


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    weights = config.get(CLASS_WEIGHTS)
    if isinstance(weights, dict) and len(weights) > MOST_WEIGHTS:
        config = {name: value for name, value in config.items() if name != CLASS_WEIGHTS}
        config[f"{CLASS_WEIGHTS}: heaviest ÷ lightest"] = max(weights.values()) / min(weights.values())
    return flatten(config)


def _tried(values: list[Any]) -> str:
    numbers = [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    others = sorted(_spelled(value) for value in values if value not in numbers or isinstance(value, bool))
    if len(numbers) > MOST_VALUES:
        return ", ".join([f"{setting(min(numbers))} to {setting(max(numbers))}", *others])
    spelled = [*map(setting, sorted(numbers)), *others]
    return ", ".join(spelled[: 2 * MOST_VALUES]) + (", …" if spelled[2 * MOST_VALUES :] else "")


def _spelled(value: Any) -> str:
    return "default" if value is None else setting(value)
