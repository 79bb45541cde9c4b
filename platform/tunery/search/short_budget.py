"""Fewer and wider workers, when the budget is too short for one whole fine-tuning on a narrow one."""

from tunery.search import costs
from tunery.search.hardware import Hardware
from tunery.search.placement import WIDEST, Placement
from tunery.search.planning import space_of
from tunery.store.task_folder import TaskFolder
from tunery_trainables.family import get_family

FIXED_SECONDS = 9  # Ray's start, and what follows the search
MOST_WASTE = 0.15  # of the time, spent on trials that cannot use a second core


def widen_for_short_budget(
    placement: Placement, task: TaskFolder, hardware: Hardware, seconds_left: float
) -> Placement:
    """One finished fine-tuning scores better than the ensemble of two that were cut short."""
    seconds, cores = seconds_left - FIXED_SECONDS, int(hardware.total("CPU"))
    for workers in range(cores // placement.cpus - 1, 0, -1):
        if placement.gpus != 0 or cores // workers > WIDEST or not _is_too_slow(placement, task, seconds):
            break
        placement = placement.with_cpus(cores // workers)
    return placement


def _is_too_slow(placement: Placement, task: TaskFolder, seconds: float) -> bool:
    starts = [
        (get_family(start.arm.family), costs.by_formula(start.arm, start.config, task.sizes()).total)
        for start in space_of(task, placement).starts
    ]
    quickest_tuning = min((cost for family, cost in starts if family.anytime), default=0)
    single_threaded = sum(cost for family, cost in starts if not family.pretrained)
    return quickest_tuning > seconds and single_threaded < MOST_WASTE * seconds
