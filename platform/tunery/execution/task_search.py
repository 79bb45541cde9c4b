"""One task's planner, fed from its folder."""

from tunery.search.costs import Estimate
from tunery.search.evidence import shipped
from tunery.search.placement import Placement
from tunery.search.planner import Planner, policies_for
from tunery.search.planning import space_of, state_of
from tunery.store.ledger import Trial
from tunery.store.task_folder import TaskFolder


class TaskSearch:
    """A task's space and planner, joined to its folder."""

    def __init__(self, task: TaskFolder, placement: Placement, seed: int) -> None:
        self.task, self.space = task, space_of(task, placement)
        # A resumed search must not draw what it drew before.
        policies = policies_for(task.settings.sampler, seed + len(task.trials()), shipped())
        self.planner = Planner(task.name, policies, seed)

    def next_trial(self, seconds: float) -> Trial | None:
        interrupted = [trial for trial in self.task.trials() if trial.state == "interrupted"]
        checkpointed = [trial.number for trial in interrupted if self.task.checkpoint_path(trial).exists()]
        return self.planner.next_trial(state_of(self.task, self.space, seconds), checkpointed)

    def formula(self, trial: Trial) -> Estimate:
        state = state_of(self.task, self.space)
        return state.formula(state.again(trial), trial.rows)

    def estimate(self, trial: Trial) -> Estimate:
        state = state_of(self.task, self.space)
        return state.estimate(state.again(trial), trial.rows)
