"""Watching the driver process search, and holding it to the budget."""

import time
from dataclasses import asdict, dataclass, replace

from tunery.common.budget import Budget
from tunery.common.errors import RunFailed
from tunery.execution.process import Driver
from tunery.pipeline.conclusion import choose, export_first_model
from tunery.pipeline.diagnosis import explain_overtime
from tunery.pipeline.reserves import SEARCH_SHARE_WITH_REFIT, closing_seconds
from tunery.report.progress import Progress
from tunery.search.placement import Placement
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.tracking.follower import Follower
from tunery_trainables.assembly import shortened

GRACE = 0.07  # of the budget, for trials that overrun, before they are cut off
OVERTIME_SECONDS = 120  # per task, while one has no trial, or twice what a late first trial was given
CLOCK_SECONDS = 2  # the most that a killed run gains


@dataclass
class Supervisor:
    run: RunFolder
    driver: Driver
    placement: Placement
    budget: Budget
    progress: Progress
    follower: Follower

    def search(self) -> None:
        refitted = [task for task in self.run.tasks.values() if task.settings.refit]
        if self.budget.left() > self._closing_seconds():
            self.run.ledger.mark_interrupted("failed")  # the cause may have been mended since
        with self.progress.watching(self.run):
            if not self._is_over():
                self._await_node()
                self._drive(SEARCH_SHARE_WITH_REFIT if refitted else 1.0, refits=[])
            if self.budget.left() <= self._closing_seconds():
                return  # finding the members to refit is a selection of its own
            refits = [refit for task in refitted for refit in self._missing_refits(task.name)]
            if refits and self.budget.left() > self._closing_seconds():
                self._drive(1.0, refits)

    def _await_node(self) -> None:
        """Time in a cluster's queue is no part of the budget."""
        if not self.run.manifest["sweep"]["address"]:
            return
        backbones = [backbone for task in self.run.tasks.values() for backbone in task.backbones()]
        self.driver.send(request=self.placement.request(next(iter(backbones), None)))
        with self.budget.paused():
            while self.driver.reply(timeout=30) is None:
                self.progress.say("Waiting for a free node (outside the budget)")

    def _drive(self, share: float, refits: list[Trial]) -> None:
        deadline = self.budget.at(share) - self._closing_seconds()
        cut_off = self.budget.at(1 + GRACE) - self._closing_seconds()
        overtime_from = max(cut_off, time.time())  # a resumed run may have no budget left
        self.driver.send(
            run=str(self.run.path),
            placement=asdict(self.placement),
            deadline=deadline,
            clock_zero=self.budget.zero,
            refits=[refit.to_json() for refit in refits],
        )
        status = self.run.status()
        while self.driver.reply(timeout=0.25) is None:
            self.progress.update(self.run, self.budget.left())
            if self.budget.used() - status.seconds > CLOCK_SECONDS:
                status.seconds = self.budget.used()
                self.run.save_status(status)
            if self.driver.has_started:
                self.follower.start()  # not sooner, as it would slow Ray's start
            for task in self.run.tasks.values():
                if not task.model.exists():
                    export_first_model(self.run, task)
            if time.time() > cut_off:
                if self._all_have_a_trial():
                    return
                self._limit_overtime(time.time() - overtime_from)

    def _limit_overtime(self, seconds: float) -> None:
        """A late model is worth more than none, but a first trial may hang."""
        allowed = sum(2 * trial.allowance for trial in self._late_trials())
        if seconds > max(allowed, OVERTIME_SECONDS * len(self.run.tasks)):
            for task in self.run.tasks.values():
                if not task.has_ended_trial:
                    raise RunFailed(explain_overtime(task, seconds))

    def _late_trials(self) -> list[Trial]:
        """First trials that were given more time than the budget had, as nothing quicker could run."""
        running = [trial for trial in self.run.ledger.trials() if trial.state == "running"]
        return [trial for trial in running if (trial.started_at or 0) + trial.allowance > self.budget.seconds]

    def _closing_seconds(self) -> float:
        return closing_seconds(self.run, self.budget.seconds)

    def _all_have_a_trial(self) -> bool:
        return all(task.has_ended_trial for task in self.run.tasks.values())

    def _is_over(self) -> bool:
        """Whether a resumed run has already reached a limit."""
        counted = all(
            sum(t.ended and t.refit_of is None for t in task.trials()) >= (task.settings.trials or float("inf"))
            for task in self.run.tasks.values()
        )
        return counted or (self.budget.left() < self._closing_seconds() and self._all_have_a_trial())

    def _missing_refits(self, name: str) -> list[Trial]:
        task = self.run.task(name)
        trials = task.trials()
        if not any(trial.usable for trial in trials):
            return []
        members = [member for member in choose(self.run, task).members if task.refit_of(member) is None]
        return [_refit(member, number) for number, member in enumerate(members, start=len(trials))]


def _refit(member: Trial, number: int) -> Trial:
    """The member's training as it really went: on a sample if it had one, and as short as its deadline made it."""
    config = shortened(member.family, member.config, member.share)
    refit = Trial(member.task, number, member.family, member.backbone, config, member.seed, origin="refit")
    return replace(refit, rows=member.rows, refit_of=member.number)
