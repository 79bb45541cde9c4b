"""Optuna, through ask and tell."""

import warnings
from typing import Any

import optuna
from optuna.trial import TrialState

from tunery.search.domains import Params
from tunery.search.space import Arm, Candidate
from tunery.store.ledger import Trial


class Study:
    """Holds nothing that the ledger lacks, so a resumed run rebuilds it by telling it every trial again."""

    def __init__(self, arms: dict[str, Arm], sampler: str, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        # The starts stand in for TPE's usual ten random trials.
        tpe = optuna.samplers.TPESampler(n_startup_trials=2, multivariate=True, group=True, seed=seed)
        chosen = tpe if sampler == "tpe" else optuna.samplers.RandomSampler(seed)
        self.arms, self.study = arms, optuna.create_study(direction="maximize", sampler=chosen)
        self._running: dict[int, optuna.Trial] = {}
        self._last: optuna.Trial | None = None

    def ask(self, arm: Arm | None = None) -> Candidate:
        """A new configuration, from the given arm if there is one. It is forgotten unless it is started."""
        return self._draw({"arm": arm.key} if arm else {})

    def start(self, trial: Trial) -> None:
        if trial.params is None or trial.params["arm"] not in self.arms:
            return
        if self._last is None or self._last.params != trial.params:
            self._draw(trial.params)
        assert self._last
        self._running[trial.number], self._last = self._last, None

    def tell(self, trial: Trial) -> None:
        asked = self._running.pop(trial.number, None)
        if asked is None:
            return
        if trial.state == "finished":
            self.study.tell(asked, trial.adjusted_score)
        elif trial.state in ("failed", "interrupted"):  # says nothing about the configuration
            self.study.tell(asked, state=TrialState.FAIL)
        else:  # TPE ranks pruned trials below complete ones, and those without a value last of all
            if trial.state == "stopped" and trial.adjusted_score is not None:
                asked.report(trial.adjusted_score, step=0)
            self.study.tell(asked, state=TrialState.PRUNED)

    def _draw(self, fixed: Params) -> Candidate:
        if self._last:
            self.study.tell(self._last, state=TrialState.FAIL)
        if fixed:
            self.study.enqueue_trial(fixed)
        self._last = self.study.ask()
        asked: Any = self._last
        arm = self.arms[asked.suggest_categorical("arm", list(self.arms))]
        return Candidate(arm, arm.suggest(asked), asked.params)
