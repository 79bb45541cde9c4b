"""After the search: choose the ensemble on validation, score it on test, and write the model folder."""

from dataclasses import asdict, dataclass
from typing import Any

from tunery.data.outputs import with_brief_predictions
from tunery.data.writing import write_csv
from tunery.selection.choose import Selection, select
from tunery.selection.estimates import baseline, compare, interval, slice_scores, too_few
from tunery.selection.ranking import adjust
from tunery.store.export import export_model
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder
from tunery.store.task_folder import TaskFolder
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.model import Model


@dataclass(frozen=True)
class Choice:
    selection: Selection
    members: list[Trial]
    best_single: Trial


def choose(run: RunFolder, task: TaskFolder) -> Choice:
    """Reads nothing of the test rows."""
    # Stopped trials can be no members, but they were tried on these rows, so the honest score counts them.
    tried = [trial for trial in task.trials() if trial.usable or trial.state == "stopped"]
    stored = [(trial, found) for trial in tried if (found := task.validation_predictions(trial)) is not None]
    trials = [trial for trial, _ in stored]
    selection = select(
        [predictions for _, predictions in stored],
        *task.data.problem.truth(task.selection_rows),
        task.metric,
        method=task.settings.method,
        max_members=task.max_members,
        seed=run.manifest["sweep"]["seed"],
        costs=[task.settings.seeds if task.settings.refit else len(trial.fit_scores) or 1 for trial in trials],
        available=[task.has_weights(trial) for trial in trials],
    )
    return Choice(selection, [trials[n] for n in selection.members], trials[selection.best_single])


def conclude(run: RunFolder, task: TaskFolder) -> None:
    publish(run, task, choose(run, task), {})


def publish(run: RunFolder, task: TaskFolder, choice: Choice, findings: dict[str, Any]) -> None:
    """Write the model folder and the test predictions. The findings go into the outcome."""
    selection, blend = choice.selection, choice.selection.blend
    refits = [task.refit_of(member) if task.settings.refit else None for member in choice.members]
    served = list(filter(None, refits)) if all(refits) else choice.members
    outcome = {
        "name": task.name,
        "metric": task.plan.metric,
        "method": selection.method,
        "validation": selection.validation,
        "members": [
            _summary(task, member) | {"weight": weight / sum(blend.weights)}
            for member, weight in zip(choice.members, blend.weights, strict=True)
        ],
        "methods": selection.comparison,
        "refitted": all(refits),
        **_judge(task, choice),
        **findings,
    }
    export_model(task, run.id, served, blend, selection.decision, outcome)
    if len(task.data.frames["test"]):
        # A refit has seen labelled test rows, so the file holds what the members said before it.
        predicting = choice.members if task.has_test_labels else served
        predictions = blend([task.test_predictions(trial) for trial in predicting])
        table = with_brief_predictions(task.data.table("test"), Model(task.model), predictions)
        write_csv([table], task.test_file)


def export_first_model(run: RunFolder, task: TaskFolder) -> None:
    """So that a usable model exists from the moment that one trial has finished."""
    first = next((trial for trial in task.trials() if trial.usable and task.has_weights(trial)), None)
    if first and (predictions := task.validation_predictions(first)) is not None:
        _, calibration, decision = adjust(task.metric, task.data.problem.truth(task.selection_rows)[0], predictions)
        export_model(task, run.id, [first], Blend(calibration=calibration), decision, None)


def _judge(task: TaskFolder, choice: Choice) -> dict[str, Any]:
    """Scores on the test rows. Without labelled ones, the slices and the baseline are cross-validated."""
    selection, metric, tested = choice.selection, task.metric, task.has_test_labels
    examples = task.judged_rows
    if tested or selection.held_out is None:  # a compressed model is not selected, so nothing is cross-validated
        predictions = metric.inputs(selection.blend(task.judged_predictions(choice.members)), selection.decision)
    else:
        predictions = selection.held_out
    targets, groups = metric.problem.truth(examples)
    majority = baseline(metric.problem, targets)
    single = _summary(task, choice.best_single) | {
        "validation": selection.best_single_validation,
        "test": None,
    }
    judged = {
        "test": None,
        "interval": None,
        "best_single": single,
        "against_best_single": None,
        "against_majority": asdict(compare(metric, targets, predictions, majority, groups)),
        "judged_on": "test" if tested else "validation",
        "rows": len(examples),
        "too_few_rows": too_few(groups),
        "slices": [
            {"column": column, **asdict(found)}
            for column in dict(examples[0].slices)
            for found in slice_scores(metric, targets, predictions, [dict(e.slices)[column] for e in examples])
        ],
    }
    if not tested:
        return judged
    alone = selection.best_single_blend(task.judged_predictions([choice.best_single]))
    alone = metric.inputs(alone, selection.best_single_decision)
    return judged | {
        "test": metric(targets, predictions),
        "interval": interval(metric, targets, predictions, groups),
        "best_single": single | {"test": metric(targets, alone)},
        "against_best_single": asdict(compare(metric, targets, predictions, alone, groups)),
    }


def _summary(task: TaskFolder, trial: Trial) -> dict[str, Any]:
    return {
        "trial": trial.number,
        "family": trial.family,
        "model": task.model_name(trial),
        "name": trial.name,
    }
