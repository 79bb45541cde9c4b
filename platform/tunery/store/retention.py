"""Which weights stay on disk. Predictions always do."""

from tunery.selection.choose import max_trials_needed
from tunery.store.ledger import best_first
from tunery.store.task_folder import TaskFolder


def discard_spare_weights(task: TaskFolder) -> None:
    """Keep what selection may still want: the best trials, each model's best, recipes and refits."""
    trials = task.trials()
    ranked = [trial for trial in best_first(trials) if trial.usable]
    leaders = {(trial.family, trial.backbone): trial for trial in reversed(ranked)}
    named = [trial for trial in trials if trial.state == "finished" and (trial.name or not trial.usable)]
    members = max(1, task.max_members // task.fits)
    wanted = {trial.number for trial in (*ranked[: max_trials_needed(members)], *leaders.values(), *named)}
    for trial in trials:
        if trial.ended and trial.number not in wanted:
            task.discard_weights(trial)
