"""All that a policy may know of a search."""

from dataclasses import dataclass
from functools import cached_property

from tunery.search import costs
from tunery.search.space import Arm, Candidate, Space
from tunery.store.ledger import Trial, best_first
from tunery.store.task_folder import Sizes


@dataclass(frozen=True)
class SearchState:
    """A search at one moment. It is plain data, with no clock or disk behind it, so a search can be replayed."""

    space: Space
    sizes: Sizes
    backbones: dict[str, str]  # a model's name, and what trials call it
    max_members: int
    ledger: list[Trial]  # refits too
    seconds: float  # that the next trial may take

    @cached_property
    def trials(self) -> list[Trial]:
        return [trial for trial in self.ledger if trial.refit_of is None]

    @cached_property
    def tried(self) -> set[str]:
        """The origins of the trials so far."""
        return {trial.origin for trial in self.trials}

    @cached_property
    def leaders(self) -> list[Trial]:
        """The finished trials of the searched space, the best first."""
        return [trial for trial in best_first(self.trials) if trial.usable and trial.params]

    def backbone(self, arm: Arm) -> str | None:
        return self.backbones.get(arm.model or "")

    def trials_of(self, arm: Arm) -> list[Trial]:
        """Without recipes, which are no part of an arm's search."""
        return [t for t in self.trials if (t.family, t.backbone, t.name) == (arm.family, self.backbone(arm), None)]

    def is_new(self, candidate: Candidate) -> bool:
        return all(trial.config != candidate.config for trial in self.trials_of(candidate.arm))

    def is_broken(self, arm: Arm) -> bool:
        return [trial.state for trial in self.trials_of(arm) if trial.ended][-2:] == ["failed", "failed"]

    def again(self, trial: Trial) -> Candidate:
        model = next((name for name, backbone in self.backbones.items() if backbone == trial.backbone), None)
        arm = self.space.arms.get(trial.params["arm"]) if trial.params else None
        arm = arm or Arm(trial.family, model, self.space.workload(model), {})
        return Candidate(arm, trial.config, trial.params, trial.origin, trial.name)

    def formula(self, candidate: Candidate, rows: int | None = None) -> costs.Estimate:
        """The time on so many training rows, or all of them, by the family's own formula."""
        sizes = self.sizes._replace(train=min(self.sizes.train, rows or self.sizes.train))
        return costs.by_formula(candidate.arm, candidate.config, sizes)

    def estimate(self, candidate: Candidate, rows: int | None = None) -> costs.Estimate:
        """The same, corrected by the trials that have run."""
        factor = costs.correction(candidate.arm.family, self.backbone(candidate.arm), self.trials)
        return self.formula(candidate, rows).scaled(factor)
