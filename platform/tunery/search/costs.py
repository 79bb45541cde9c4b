"""What a trial will cost: its family's formula, corrected by the trials that have run."""

import math
import statistics
from typing import Any, NamedTuple

from tunery.search.space import Arm
from tunery.store.ledger import Trial
from tunery.store.task_folder import Sizes
from tunery_trainables.assembly import estimate_cost
from tunery_trainables.family import get_family

SETUP_SECONDS = 0.3  # per fit
LEAST_SHARE, LEAST_ROWS = 0.5, 3000


class Estimate(NamedTuple):
    """Seconds for a whole trial."""

    training: float
    validation: float
    test: float

    @property
    def total(self) -> float:
        return self.training + self.validation + self.test

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(seconds * factor for seconds in self))

    def share_within(self, seconds: float) -> float:
        """How much of the training fits into this time, beside the predictions that must be made anyway."""
        room = seconds - self.validation - self.test
        return 1.0 if math.isinf(room) else max(0.0, min(1.0, room / (self.training or 1e-9)))


def by_formula(arm: Arm, config: dict[str, Any], sizes: Sizes) -> Estimate:
    cost, workload = estimate_cost(arm.family, config, arm.workload), arm.workload
    family = get_family(arm.family)
    # Validation runs at the speed of training, and twice where there is a learning curve.
    checks = (1 + family.anytime) * (workload.prediction_flops / workload.training_flops) ** family.pretrained
    validation = SETUP_SECONDS + cost.predict * sizes.validation * checks
    return Estimate(cost.train * sizes.train, validation, cost.predict * sizes.test).scaled(sizes.fits)


def least_share(config: dict[str, Any], rows: int) -> float:
    """How much of its schedule makes a shortened trial worth starting: half, or on a large file some rows."""
    return min(LEAST_SHARE, LEAST_ROWS / (rows * config.get("epochs", 1)))


def correction(family: str, backbone: str | None, trials: list[Trial]) -> float:
    """Measured over estimated time, from the trials that are most alike."""
    measured = [trial for trial in trials if trial.usable and trial.estimate]
    same_family = [trial for trial in measured if trial.family == family]
    same_arm = [trial for trial in same_family if trial.backbone == backbone]
    ratios = [trial.seconds / trial.estimate for trial in same_arm or same_family]
    if not ratios:
        return 1.0
    # A family that cannot shorten itself must also fit on a worker whose caches are cold.
    return statistics.median(ratios) if get_family(family).anytime else max(ratios)
