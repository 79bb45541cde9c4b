"""What a published task consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tunery.data.settings import DataSettings

_INPUT_ROLES = ("text", "pair", "options", "spans", "before", "after")


@dataclass(frozen=True)
class Submission:
    """A file without a header: on each line the id columns, then the prediction."""

    file_name: str
    id_columns: tuple[str, ...] = ()
    delimiter: str = "\t"
    spellings: Mapping[str, str] = field(default_factory=dict)  # of labels that are submitted as another


@dataclass(frozen=True)
class PublishedTask:
    name: str
    tables: Callable[[], dict[str, pd.DataFrame]]  # by split; those left out are held out from `train`
    defaults: Mapping[str, Any]  # values of DataSettings
    submission: Submission
    metric: str = "accuracy"

    def settings_under(self, user: DataSettings) -> DataSettings:
        """The task's settings, overridden by the user's. Naming `text` drops the task's other inputs."""
        fields = DataSettings.model_fields
        chosen = {name: getattr(user, name) for name in fields if getattr(user, name) != fields[name].default}
        own = {name: it for name, it in self.defaults.items() if not (user.text and name in _INPUT_ROLES)}
        return DataSettings(**(own | chosen))
