"""Whether a longer search would help, and how long it would have to be."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tunery.common.budget import Budget, spell
from tunery.data.wording import counted
from tunery.pipeline.reserves import SEARCH_SHARE_WITH_REFIT, closing_seconds
from tunery.report.noise import noise
from tunery.report.timeline import lanes_of, span_of
from tunery.search.default_models import default_models
from tunery.search.evidence import shipped
from tunery.search.placement import Placement
from tunery.search.planner import Planner, policies_for
from tunery.search.planning import named_models, space_of, state_of
from tunery.search.state import SearchState
from tunery.store.ledger import NEARLY_ALL, Trial, best_first
from tunery.store.review import Outlook
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery_trainables.family import get_family

MOST_STEPS = 40  # trials that are foreseen
LONGER = (2, 4, 8)  # times the budget, within which a larger default model is worth naming
FEWEST_TRIALS = 4  # that can show a trend
LAST_SECONDS = 2  # that this run still spends, on its report and MLflow
TORCH_SECONDS = 6  # for a new worker to import it, until one has been seen to


class Gap(NamedTuple):
    """What the search has yet to train in full. A recipe goes by its name."""

    reason: str
    family: str
    backbone: str | None
    name: str | None = None
    config: dict | None = None  # None if any will do

    def is_closed_by(self, trial: Trial) -> bool:
        same_kind = (trial.family, trial.backbone, trial.name) == (self.family, self.backbone, self.name)
        return same_kind and self.config in (None, trial.config) and _is_full(trial)


def assess(run: RunFolder, task: TaskFolder, placement: Placement, budget: Budget) -> Outlook:
    """For a task with a usable trial, whose search has come to one of its limits."""
    space = space_of(task, placement)
    space.task = space.task.model_copy(update={"trials": None})
    state = state_of(task, space)
    if gaps := _gaps(task, state):
        foreseen = list(_foresee(run, task, state, gaps))
        for gap in gaps:
            if closing := next((trial for trial in foreseen if gap.is_closed_by(trial)), None):
                return _filling(gap, closing, run, task, budget)
    trend = _trend(run, task, state, budget)
    if trend.helps or _is_counted_out(task):
        return trend
    return _larger_model(run, task, placement, budget) or trend


def _gaps(task: TaskFolder, state: SearchState) -> list[Gap]:
    """The most telling first."""
    ranked = best_first(state.trials)
    gaps = [
        Gap(f"the recipe {it.name} did not get to its end", it.arm.family, state.backbone(it.arm), it.name)
        for it in reversed(state.space.recipes)  # time for the last is time for all
        if not any(trial.origin == it.origin and trial.ended for trial in ranked)
    ]
    if not _is_full(best := ranked[0]):
        gaps.append(
            Gap(f"{_fate(task, best)}, and is the best so far", best.family, best.backbone, best.name, best.config)
        )
    in_full = [trial for trial in ranked if _is_full(trial)]
    begun, untried = [], []
    for arm in state.space.arms.values():
        own, backbone = best_first(state.trials_of(arm)), state.backbone(arm)
        outdone = get_family(arm.family).reads_only and any(trial.backbone == backbone for trial in in_full)
        if outdone or any(map(_is_full, own)):
            continue
        if own:
            begun.append(Gap(_fate(task, own[0]), arm.family, backbone))
        else:
            title = f"{arm.family} {Path(arm.model or '').name}".strip()
            untried.append(Gap(f"{title} was never tried", arm.family, backbone))
    # Tuning gains more than reading does.
    return gaps + sorted(begun + untried, key=lambda gap: not get_family(gap.family).anytime)


def _is_full(trial: Trial) -> bool:
    """Whether it has ended, and more time would not have taken it further."""
    most_rows = get_family(trial.family).max_rows or math.inf
    return trial.ended and trial.share >= NEARLY_ALL and (trial.rows is None or trial.rows >= most_rows)


def _fate(task: TaskFolder, trial: Trial) -> str:
    title = f"trial {trial.number} ({task.describe(trial)})"
    if not trial.ended:
        return f"the deadline cut off {title}"
    return f"{title} had time to train only {trial.extent}"


def _foresee(run: RunFolder, task: TaskFolder, state: SearchState, gaps: list[Gap]) -> Iterator[Trial]:
    """What a resume without limits would run, with `ended_at` counted from its first trial, until no gap is left."""
    seed, best = run.manifest["sweep"]["seed"], best_first(state.trials)[0]
    planner = Planner(task.name, policies_for(task.settings.sampler, seed, shipped()), seed)
    free_at = [0.0] * len(lanes_of(run.ledger.trials()))
    for _ in range(MOST_STEPS):
        if not gaps or (trial := planner.next_trial(state)) is None or trial.origin == "search":
            return
        seconds, worker = _seconds(trial, state), free_at.index(min(free_at))
        free_at[worker] += seconds
        done = replace(trial, state="finished", seconds=seconds, ended_at=free_at[worker])
        done.score, done.adjusted_score = best.score, best.adjusted_score
        state = replace(state, ledger=list(({it.number: it for it in state.ledger} | {done.number: done}).values()))
        gaps = [gap for gap in gaps if not gap.is_closed_by(done)]
        yield done


def _seconds(trial: Trial, state: SearchState) -> float:
    """The search's estimate. It learns only from finished trials, so one that was cut off may know better."""
    estimate = state.estimate(state.again(trial), trial.rows).total
    cut_off = next((it for it in state.trials if it.number == trial.number), None)
    if cut_off is None:
        return estimate
    if cut_off.curve:
        return max(estimate, cut_off.seconds / cut_off.curve[-1].fraction)
    return cut_off.seconds + max(estimate, cut_off.seconds)  # all that is known is that it takes longer


def _filling(gap: Gap, closing: Trial, run: RunFolder, task: TaskFolder, budget: Budget) -> Outlook:
    """The limits under which a resume gets to the end of `closing`."""
    spans = [span_of(trial) for trial in run.ledger.trials()]
    waits = [span.waited for span in spans if span.trial.usable and bool(span.trial.backbone) == bool(gap.backbone)]
    start_up = min(span.start for span in spans) + max(waits, default=TORCH_SECONDS)
    # Tasks share the workers, and the others go on too.
    seconds = budget.used() + LAST_SECONDS + start_up + closing.ended_at * len(run.tasks)
    seconds += closing_seconds(run, seconds)
    if any(each.settings.refit for each in run.tasks.values()):
        seconds /= SEARCH_SHARE_WITH_REFIT
    trials = closing.number + 1 - sum(trial.refit_of is not None for trial in task.trials())
    if task.settings.trials:
        trials = max(trials, task.settings.trials + 1 if _is_counted_out(task) else task.settings.trials)
    more = "trials" if _is_counted_out(task) else "budget"
    return Outlook(
        True,
        f"More {more} may help: {gap.reason}.",
        _rounded_up(seconds) if math.isfinite(budget.seconds) else None,
        trials if task.settings.trials and trials > task.settings.trials else None,
    )


def _trend(run: RunFolder, task: TaskFolder, state: SearchState, budget: Budget) -> Outlook:
    """Every kind of model has had its chance, so the rest is told by what the later trials gained."""
    ended = sorted((trial for trial in state.trials if trial.ended), key=lambda trial: trial.ended_at)
    counted_out = _is_counted_out(task)
    more = "trials" if counted_out else "budget"
    if not counted_out and budget.left() > closing_seconds(run, budget.seconds) + 2 * max(t.seconds for t in ended):
        return Outlook(False, "More budget would not help: the search ended early, with nothing left worth trying.")
    doubled = (
        _rounded_up(2 * budget.used()) if 2 * budget.used() > budget.seconds else None,
        2 * len(ended) if 2 * len(ended) > (task.settings.trials or math.inf) else None,
    )
    # A trial that failed or ran out of time says nothing about what is left to gain.
    telling = [trial for trial in ended if trial.state != "failed" and (trial.state == "stopped" or _is_full(trial))]
    if lost := _mostly_lost(state.trials, telling):
        return Outlook(True, f"More {more} may help: {lost}, so no trend can be told.", *doubled)
    later = telling[len(telling) // 2 :]
    ranked = [trial for trial in best_first(ended) if trial.usable]
    earlier = [trial for trial in ranked if trial in telling and trial not in later]
    band = noise(task, ranked)
    if len(telling) < FEWEST_TRIALS or not earlier or band is None:
        reason = f"More {more} may help: only {counted(len(telling), 'trial')} got far enough, too few to show a trend."
        return Outlook(True, reason, *doubled)
    gain = (ranked[0].adjusted_score or 0) - (earlier[0].adjusted_score or 0)
    last = f"the last {len(later)} of {len(telling)} trials"
    if gain > band:
        return Outlook(True, f"More {more} may help: {last} gained {gain:.3f}, and noise is {band:.3f}.", *doubled)
    gained = f"gained {gain:.3f}, and noise is {band:.3f}" if gain else "gained nothing"
    return Outlook(False, f"More {more} would probably not help: {last} {gained}.")


def _larger_model(run: RunFolder, task: TaskFolder, placement: Placement, budget: Budget) -> Outlook | None:
    """The default models follow the budget, so a plateau may only be that of the small ones."""
    if not (named_models(task.settings)[1] and math.isfinite(budget.seconds)):
        return None
    workers = len(lanes_of(run.ledger.trials())) / len(run.tasks)

    def within(seconds: float) -> list[str]:
        return default_models(task, shipped(), placement, max(1, int(workers)), seconds * min(1, workers))

    had = {*task.plan.searched_models, *within(budget.seconds)}  # with those that could not be downloaded
    for seconds in (factor * budget.seconds for factor in LONGER):
        if added := [model for model in within(seconds) if model not in had]:
            reason = f"More budget may help: it would add a larger model, {Path(added[0]).name}."
            return Outlook(True, reason, _rounded_up(budget.used() + seconds))
    return None


def _mostly_lost(trials: list[Trial], telling: list[Trial]) -> str | None:
    """What became of the later trials, if those that tell nothing were half of them or took half of their time."""
    later = trials[len(trials) // 2 :]
    lost = [trial for trial in later if trial not in telling]
    if not lost or max(len(lost) / len(later), _total(lost) / (_total(later) or math.inf)) < 0.5:
        return None
    fates = sorted({"failed" if trial.state == "failed" else "ran out of time" for trial in lost})
    return f"{len(lost)} of the last {counted(len(later), 'trial')} {' or '.join(fates)}"


def _total(trials: list[Trial]) -> float:
    return sum(trial.seconds for trial in trials)


def _is_counted_out(task: TaskFolder) -> bool:
    return sum(trial.ended and trial.refit_of is None for trial in task.trials()) >= (task.settings.trials or math.inf)


def _rounded_up(seconds: float) -> str:
    step = 5 if seconds < 120 else 15 if seconds < 600 else 60
    return spell(step * math.ceil(seconds / step))
