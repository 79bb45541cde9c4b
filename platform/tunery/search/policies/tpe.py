"""Optuna's draws, over family, model and parameters jointly."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import optuna
from optuna.trial import TrialState

from tunery.search.domains import Params, PerClass
from tunery.search.parameters import CLASS_WEIGHTS
from tunery.search.space import Arm, Candidate
from tunery.search.state import SearchState
from tunery.store.ledger import Trial, best_first
from tunery_trainables.family import get_family

FREE_DRAWS = 6
WEIGHT_REACH = math.log(1.5)  # per trial of an arm
# Trials without a real gain before an arm is left alone.
PATIENCE, LEADERS_PATIENCE, REAL_GAIN = 3, 30, 0.003
WITHIN_REACH = 0.04  # of the best score: other settings seldom make up for more


class Tpe:
    """Optuna's TPE or its random sampler. Its study holds only what the ledger has, so a resume rebuilds it."""

    def __init__(self, sampler: str, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        self.learns = sampler == "tpe"
        # The starts stand in for TPE's usual ten random trials.
        tpe = optuna.samplers.TPESampler(n_startup_trials=2, multivariate=True, group=True, seed=seed)
        chosen = tpe if self.learns else optuna.samplers.RandomSampler(seed)
        self.study = optuna.create_study(direction="maximize", sampler=chosen)
        self._told: set[int] = set()

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        self._catch_up(state)
        arms = _open_arms(state)
        if not arms:
            return
        free: list[Params] = [{}] * FREE_DRAWS
        for fixed in free + [{"arm": arm.key} for arm in arms]:
            asked, drawn = self._ask(fixed, state)
            self.study.tell(asked, state=TrialState.FAIL)  # if it runs, it is told again with its result
            if drawn.arm in arms:
                yield _tempered(drawn, state) if self.learns else drawn
        # What is left of the budget may still fit the quickest start of a good arm, with another seed.
        for arm in arms:
            if get_family(arm.family).seeded:
                yield state.space.first_start(arm)._replace(origin="search")

    def _catch_up(self, state: SearchState) -> None:
        for trial in state.trials:
            arm = state.space.arms.get(trial.params["arm"]) if trial.params else None
            # A failure says nothing about the configuration.
            if arm and trial.ended and trial.state != "failed" and trial.number not in self._told:
                self._told.add(trial.number)
                self._tell(self._ask(arm.nearest(trial.config, "").params or {}, state)[0], trial, state.sizes.train)

    def _tell(self, asked: optuna.Trial, trial: Trial, rows: int) -> None:
        """TPE ranks pruned trials below complete ones, by how far they got and then by their value."""
        if trial.state == "finished" and trial.whole:
            self.study.tell(asked, trial.adjusted_score)
            return
        if trial.state in ("finished", "stopped") and trial.adjusted_score is not None:
            tenths = round(10 * trial.share * (trial.rows or rows) / rows) if trial.usable else 0
            asked.report(trial.adjusted_score, step=tenths)
        self.study.tell(asked, state=TrialState.PRUNED)

    def _ask(self, fixed: Params, state: SearchState) -> tuple[optuna.Trial, Candidate]:
        if fixed:
            self.study.enqueue_trial(fixed)
        asked: Any = self.study.ask()
        arm = state.space.arms[asked.suggest_categorical("arm", list(state.space.arms))]
        return asked, Candidate(arm, arm.suggest(asked), asked.params)


def _open_arms(state: SearchState) -> list[Arm]:
    """The arms that are still worth trying, the best first."""
    arms = [arm for arm in state.space.arms.values() if not state.is_broken(arm)]
    scores = {arm: [_score(trial) for trial in state.trials_of(arm) if trial.ended] for arm in arms}
    ranked = sorted(arms, key=lambda arm: -max(scores[arm], default=-math.inf))
    unproven = [arm for arm in ranked if not scores[arm] and state.trials_of(arm)]  # its first trial is running
    patience = dict.fromkeys(ranked, PATIENCE) | dict.fromkeys((unproven or ranked)[:1], LEADERS_PATIENCE)
    best = max((score for arm in arms for score in scores[arm]), default=0)
    near = [arm for arm in ranked if max(scores[arm], default=best) >= best - WITHIN_REACH * abs(best)]
    improving = [arm for arm in near if _since_gain(scores[arm]) < patience[arm]]
    if improving or not state.space.task.trials:
        return improving
    return ranked


def _score(trial: Trial) -> float:
    return trial.adjusted_score if trial.usable and trial.adjusted_score is not None else -math.inf


def _since_gain(scores: list[float]) -> int:
    """Trials since the first one that came close to the best score."""
    best = max(scores, default=0)
    return next((len(scores) - 1 - n for n, score in enumerate(scores) if score >= best - REAL_GAIN * abs(best)), 0)


def _tempered(drawn: Candidate, state: SearchState) -> Candidate:
    """A dear trial's class weights stay near its arm's best, within a reach that grows with each trial.

    Wild weights mostly move a bias that an offset undoes for nothing, at a cost in what is learnt.
    """
    arm = drawn.arm
    if not (get_family(arm.family).anytime and isinstance(arm.domains.get(CLASS_WEIGHTS), PerClass)):
        return drawn
    alike, weights = best_first(state.trials_of(arm)), drawn.config[CLASS_WEIGHTS]
    known = (alike[0] if alike else state.space.first_start(arm)).config[CLASS_WEIGHTS]
    moves = {label: math.log(weights[label] / known[label]) for label in weights}
    kept = WEIGHT_REACH * max(1, len(alike)) / (max(moves.values()) - min(moves.values()) or 1e-9)
    if kept >= 1:
        return drawn
    nearer = {label: known[label] * math.exp(move * kept) for label, move in moves.items()}
    return arm.nearest(drawn.config | {CLASS_WEIGHTS: nearer}, "")._replace(origin="search")
