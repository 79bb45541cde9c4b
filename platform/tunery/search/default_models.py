"""Which pretrained models a sweep searches when it names none."""

from dataclasses import replace

from tunery.search.evidence import Evidence
from tunery.search.placement import Placement
from tunery.search.planner import Planner
from tunery.search.planning import sample, state_of, workload_of
from tunery.search.policies.portfolio import ENOUGH_ROWS, Portfolio
from tunery.search.replay import replay
from tunery.search.space import Space, searched_families
from tunery.search.state import SearchState
from tunery.store.ledger import Trial
from tunery.store.task_folder import Sizes, TaskFolder
from tunery.sweep import Task
from tunery_trainables.config import Workload

# Too dear to be recorded on a CPU, so the portfolio knows nothing of them.
LARGE = {True: "FacebookAI/roberta-large", False: "FacebookAI/xlm-roberta-large"}
LARGE_WEIGHTS_PER_TOKEN = 302e6


def default_models(
    task: TaskFolder, evidence: Evidence, placement: Placement, workers: int, seconds: float
) -> list[str]:
    """The smallest always, those that the portfolio will find time for, and a large one if it leaves time for them."""
    known = evidence.models(task.data.english)
    planned = {trial.backbone for trial in _planned(task, evidence, placement, workers, seconds)}
    models = [name for name in known if name in planned or name == known[0]]
    if _large_seconds(task.sizes(), task.plan.tokens[""], placement) <= 0.6 * seconds:
        models.append(LARGE[task.data.english])
    return models


def _planned(task: TaskFolder, evidence: Evidence, placement: Placement, workers: int, seconds: float) -> list[Trial]:
    """The portfolio's trials, if each takes as long as its formula says."""
    known, words = evidence.models(task.data.english), workload_of(task, placement, None)
    recorded = {entry.family for entry in evidence.entries.values()}
    families = [family for family in searched_families(task.settings) if family in recorded] or list(recorded)
    settings = Task.model_validate({"families": families, "trials": task.settings.trials})
    tuned = words._replace(
        packed=True, training_flops=placement.training_flops, prediction_flops=placement.prediction_flops
    )

    def workload(model: str | None) -> Workload:
        return tuned._replace(backbone=evidence.backbones[model]) if model else words

    def by_formula(trial: Trial, state: SearchState) -> Trial:
        needed = state.formula(state.again(trial), trial.rows).total
        return replace(trial, state="finished", seconds=min(state.seconds, needed))

    space = Space(settings, task.data.problem, sample(task.data), task.plan.metric, known, workload)
    state = replace(state_of(task, space, seconds), backbones={name: name for name in known}, ledger=[])
    return replay(Planner(task.name, [Portfolio(evidence)], 0), state, workers, by_formula)


def _large_seconds(sizes: Sizes, tokens: float, placement: Placement) -> float:
    # The first start costs about 3.2 forward passes a row.
    training_passes = 3.2 * max(min(sizes.train, ENOUGH_ROWS), 1000) + 2 * sizes.validation
    seconds_per_flop = training_passes / placement.training_flops + sizes.test / placement.prediction_flops
    return 2 * LARGE_WEIGHTS_PER_TOKEN * tokens * sizes.fits * seconds_per_flop
