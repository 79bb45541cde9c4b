"""Which trial a task should run next, given the time that it may take."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tunery.search import costs
from tunery.search.domains import PerClass
from tunery.search.parameters import CLASS_WEIGHTS
from tunery.search.space import Arm, Candidate, Space
from tunery.search.study import Study
from tunery.selection.ranking import suggested_offsets
from tunery.store.ledger import Trial, best_first
from tunery.store.task_folder import TaskFolder
from tunery_trainables.family import get_family
from tunery_trainables.training.weighting import class_weights

FREE_DRAWS = 6
LAST_TRIALS = 2  # with time for no more than this many like the best, the search stops exploring
WEIGHT_REACH = math.log(1.5)  # per trial of an arm
# Trials without a real gain before an arm is left alone.
PATIENCE, LEADERS_PATIENCE, REAL_GAIN = 3, 30, 0.003


class Proposer:
    def __init__(self, task: TaskFolder, space: Space, seed: int) -> None:
        self.task, self.space, self.seed = task, space, seed
        self.study = Study(space.arms, task.settings.sampler, seed + len(task.trials()))
        for trial in task.trials():
            if trial.ended:
                self.study.start(trial)
                self.study.tell(trial)

    def propose(self, seconds: float) -> Trial | None:
        history = [trial for trial in self.task.trials() if trial.refit_of is None]
        for trial in history:
            if trial.state == "interrupted" and (again := self._retry(trial, seconds, history)):
                return again
        if len(history) >= (self.task.settings.trials or math.inf):
            return None
        admitted = (self._admit(it, seconds, history) for it in self._candidates(seconds, history))
        return next(filter(None, admitted), None)

    def estimate(self, trial: Trial) -> tuple[costs.Estimate, float]:
        """The time by formula, and the factor that corrects it."""
        formula = costs.by_formula(self._repeat(trial).arm, trial.config, self.task.sizes(trial.rows))
        return formula, costs.correction(trial.family, trial.backbone, self.task.trials())

    def _retry(self, trial: Trial, seconds: float, history: list[Trial]) -> Trial | None:
        checkpointed = self.task.checkpoint_path(trial).exists()
        remaining = 1 - trial.curve[-1].fraction if checkpointed and trial.curve else 1
        again = self._admit(self._repeat(trial), seconds / max(remaining, 0.1), history)
        rows = trial.rows if checkpointed else again and again.rows
        return again and replace(again, number=trial.number, seed=trial.seed, crashes=trial.crashes, rows=rows or None)

    def _candidates(self, seconds: float, history: list[Trial]) -> Iterator[Candidate]:
        tried = {trial.origin for trial in history}
        yield from (recipe for recipe in self.space.recipes if recipe.origin not in tried)
        starts = [self._as_begun(start, history) for start in self.space.starts]
        starts = [s for s in starts if s.origin not in tried and not _broken(self._of(s.arm, history))]
        yield from self._in_order(starts, history)
        if self.task.settings.sampler == "grid" or not self.space.arms:
            return
        yield from (again for again in self._reseeds(seconds, history) if again.origin not in tried)
        if (reweighted := self._reweighted(history)) and reweighted.origin not in tried:
            yield reweighted
        arms = self._open_arms(history)
        for arm in [None] * FREE_DRAWS + arms if arms else []:
            if (drawn := self.study.ask(arm)).arm in arms:
                yield self._tempered(drawn, history)
        # What is left of the budget may still fit the quickest start of a good arm, with another seed.
        for arm in arms:
            if get_family(arm.family).seeded:
                yield self._first_start(arm)._replace(origin="search")

    def _as_begun(self, start: Candidate, history: list[Trial]) -> Candidate:
        """A grid's points differ only in its lists, even if the release that resumes it has other starts."""
        first = self.task.settings.sampler == "grid" and next(iter(self._of(start.arm, history)), None)
        if not first:
            return start
        return start.arm.grid_point(first.config | {name: start.config[name] for name in start.arm.domains})

    def _in_order(self, starts: list[Candidate], history: list[Trial]) -> list[Candidate]:
        """Cheapest first, until every model has had one long trial. After that, the best model first.

        Of untuned models that cost about the same, the one with the better probe goes first.
        """
        adjusted_scores = {
            (t.family, t.backbone): t.adjusted_score or 0 for t in reversed(best_first(history)) if t.usable
        }

        def order(start: Candidate) -> tuple[float, ...]:
            arm, backbone = start.arm, self.task.plan.backbones.get(start.arm.model or "")
            seconds = costs.by_formula(arm, start.config, self.task.sizes()).total
            if _is_long(start) and start.turn > 0:
                return 1, -adjusted_scores.get((arm.family, backbone), -math.inf), seconds
            probe = adjusted_scores.get(("probe", backbone), -math.inf) if _is_long(start) else math.inf
            return 0, round(math.log2(seconds)), -probe, seconds

        ordered = sorted(starts, key=order)
        if any(get_family(trial.family).anytime for trial in history):
            return ordered
        # The very first long trial goes ahead of the probes, since a short budget must go to it whole.
        quick = [start for start in ordered if not start.arm.model and not _is_long(start)]
        return [*quick, *list(filter(_is_long, ordered))[:1], *ordered]

    def _reseeds(self, seconds: float, history: list[Trial]) -> list[Candidate]:
        """The best trials with other seeds, once it is too late to learn from a new one: they add to the ensemble."""
        best = [trial for trial in best_first(history) if trial.usable and trial.params][: self.task.max_members]
        seeded = [trial for trial in best if get_family(trial.family).seeded]
        if not seeded or seconds > LAST_TRIALS * seeded[0].seconds or self.task.settings.sampler != "tpe":
            return []
        fitting = [trial for trial in seeded if 0.8 * trial.seconds <= seconds]  # nearly whole
        return [self._repeat(trial)._replace(origin=f"reseed {trial.number}") for trial in fitting]

    def _reweighted(self, history: list[Trial]) -> Candidate | None:
        """The best trial again, with the class offsets that helped it moved into its class weights."""
        best = next((trial for trial in best_first(history) if trial.usable and trial.params), None)
        if best is None or best.origin.startswith("offsets") or CLASS_WEIGHTS not in best.config:
            return None
        problem, arm = self.task.data.problem, self._repeat(best).arm
        predictions = self.task.validation_predictions(best)
        assert predictions is not None
        offsets = suggested_offsets(self.task.metric, problem.targets(self.task.selection_rows), predictions)
        if np.ptp(offsets) < math.log(1.5):
            return None
        targets = problem.targets(self.task.data.examples("train"))
        weights = class_weights(best.config[CLASS_WEIGHTS], problem, targets) * np.exp(offsets)
        found = arm.nearest(best.config | {CLASS_WEIGHTS: dict(zip(problem.labels, weights, strict=True))}, "offsets")
        return None if found.config == best.config else found

    def _tempered(self, drawn: Candidate, history: list[Trial]) -> Candidate:
        """A dear trial's class weights stay near its arm's best, within a reach that grows with each trial.

        Wild weights mostly move a bias that an offset undoes for nothing, at a cost in what is learnt.
        """
        arm, weights = drawn.arm, drawn.config.get(CLASS_WEIGHTS, {})
        is_dear = get_family(arm.family).anytime and self.task.settings.sampler == "tpe"
        if not (is_dear and isinstance(arm.domains.get(CLASS_WEIGHTS), PerClass)):
            return drawn
        alike = best_first(self._of(arm, history))
        known = (alike[0] if alike else self._first_start(arm)).config[CLASS_WEIGHTS]
        moves = {label: math.log(weights[label] / known[label]) for label in weights}
        kept = WEIGHT_REACH * max(1, len(alike)) / (max(moves.values()) - min(moves.values()) or 1e-9)
        if kept >= 1:
            return drawn
        nearer = {label: known[label] * math.exp(move * kept) for label, move in moves.items()}
        return arm.nearest(drawn.config | {CLASS_WEIGHTS: nearer}, "")._replace(origin="search")

    def _first_start(self, arm: Arm) -> Candidate:
        return next(start for start in self.space.starts if start.arm is arm)

    def _open_arms(self, history: list[Trial]) -> list[Arm]:
        """The arms that are still worth trying, the best first."""
        scores = {
            arm: [
                trial.adjusted_score if trial.usable and trial.adjusted_score is not None else -math.inf
                for trial in ended
            ]
            for arm in self.space.arms.values()
            if not _broken(ended := [trial for trial in self._of(arm, history) if trial.ended])
        }
        ranked = sorted(scores, key=lambda arm: -max(scores[arm], default=-math.inf))
        unproven = [arm for arm in ranked if not scores[arm] and self._of(arm, history)]  # its first trial is running
        patience = dict.fromkeys(ranked, PATIENCE) | dict.fromkeys((unproven or ranked)[:1], LEADERS_PATIENCE)
        improving = [arm for arm in ranked if _since_gain(scores[arm]) < patience[arm]]
        return improving or (ranked if self.task.settings.trials else [])

    def _admit(self, candidate: Candidate, seconds: float, history: list[Trial]) -> Trial | None:
        """The candidate as a trial that fits the time, on a sample of the rows if need be."""
        arm, family, sizes = candidate.arm, get_family(candidate.arm.family), self.task.sizes()
        alike = self._of(arm, history)
        repeats = any(trial.config == candidate.config and trial.state != "interrupted" for trial in alike)
        if repeats and not family.seeded and not candidate.name:
            return None
        rows = min(sizes.train, family.max_rows or sizes.train)
        backbone = self.task.plan.backbones.get(arm.model or "")
        factor = costs.correction(arm.family, backbone, history)

        def cost_of(rows: int) -> costs.Estimate:
            return costs.by_formula(arm, candidate.config, self.task.sizes(rows)).scaled(factor)

        estimate, earlier = cost_of(rows), [trial for trial in alike if trial.usable]
        if candidate.name:  # a recipe runs as it is written, or not at all
            affordable = rows if estimate.share_within(seconds) == 1 else None
        elif family.anytime:
            affordable = costs.rows_for_schedule(estimate, seconds, rows, candidate.config, earlier)
        else:
            sample = costs.rows_for_sample(estimate, seconds, rows, earlier)
            affordable = sample if cost_of(sample).total <= seconds else None
        if affordable is None:
            return None
        number = len(self.task.trials())
        seed = (self.seed * 100_003 + number * self.task.settings.seeds) % 2**31
        trial = Trial(self.task.name, number, arm.family, backbone, candidate.config, seed)
        sample_size = affordable if affordable < sizes.train else None
        return replace(trial, origin=candidate.origin, name=candidate.name, params=candidate.params, rows=sample_size)

    def _of(self, arm: Arm, trials: list[Trial]) -> list[Trial]:
        backbone = self.task.plan.backbones.get(arm.model or "")
        return [t for t in trials if (t.family, t.backbone, t.name) == (arm.family, backbone, None)]

    def _repeat(self, trial: Trial) -> Candidate:
        model = self.task.model_name(trial)
        arm = self.space.arms.get(trial.params["arm"]) if trial.params else None
        arm = arm or Arm(trial.family, model, self.space.workload(model), {})
        return Candidate(arm, trial.config, trial.params, trial.origin, trial.name)


def _is_long(start: Candidate) -> bool:
    return get_family(start.arm.family).anytime


def _broken(trials: list[Trial]) -> bool:
    return [trial.state for trial in trials if trial.ended][-2:] == ["failed", "failed"]


def _since_gain(scores: list[float]) -> int:
    """Trials since the first one that came close to the best score."""
    best = max(scores, default=0)
    return next((len(scores) - 1 - n for n, score in enumerate(scores) if score >= best - REAL_GAIN * abs(best)), 0)
