"""The steps from an ensemble to one model: distil it, export it to ONNX, and compare the result."""

import math
import tempfile
import time
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tunery.common.budget import Budget
from tunery.common.errors import InputError, RunFailed
from tunery.compression import soft_labels
from tunery.compression.costs import measure
from tunery.compression.student import Student, answers_in_own_classes, grown_from, newcomer
from tunery.execution.fitting import Fold, TaskRows, TrialRequest, TrialRun
from tunery.pipeline.conclusion import Choice, publish
from tunery.pipeline.preparation import add_model
from tunery.report.progress import Progress
from tunery.selection.calibration import calibrate_for
from tunery.selection.choose import Selection
from tunery.selection.estimates import compare
from tunery.store.export import export_model
from tunery.store.files import copy
from tunery.store.ledger import Trial
from tunery.store.run_folder import RunFolder, Status
from tunery.store.task_folder import TaskFolder
from tunery_trainables.assembly import own_parameters, rewriting
from tunery_trainables.bases.transform import unwrap
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.base import Decision
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.encoders.word_vectors import is_word_vectors
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family
from tunery_trainables.model import Model, best_device

TEACHING_SHARE = 0.5  # of the budget, for the ensemble's answers


def has_validation(source: TaskFolder) -> bool:
    """Over folds, the ensemble has learnt from the validation rows, and so has any model that was made from it."""
    return source.plan.folds == 1 and source.require_outcome()["validation"] is not None


def _without_class_shift(source: TaskFolder, members: list[Trial], blend: Blend) -> tuple[Blend, Decision]:
    """A format-1 blend has the metric's shift in its probabilities. The same answers, from calibrated ones."""
    predictions: Any = [source.validation_predictions(member) for member in members]
    found = calibrate_for(source.metric, source.data.problem.targets(source.selection_rows), blend(predictions))
    return replace(blend, calibration=blend.calibration.then(found)), Argmax.of(-np.array(found.offsets))


class Compression:
    """The steps from an ensemble to one model, each a trial in a new run."""

    def __init__(
        self,
        source: TaskFolder,
        members: list[Trial],
        run: RunFolder,
        scratch: Path,
        budget: Budget,
        progress: Progress,
    ) -> None:
        self.source, self.members, self.run, self.task = source, members, run, run.task()
        self.scratch, self.budget, self.progress = scratch, budget, progress
        served = Model(source.model)
        # A student learns the ensemble's calibrated probabilities, so the same decision suits it.
        self.seed, self.blend, self.decision = run.manifest["sweep"]["seed"], served.blend, served.decision
        if served.manifest["format"] == 1 and source.data.problem.classes and source.require_outcome()["validation"]:
            self.blend, self.decision = _without_class_shift(source, members, served.blend)
        settings = source.plan.settings | {"seeds": 1, "splits": 1, "refit": False}
        plan = replace(source.plan, settings=settings, folds=1, backbones={}, tokens=dict(source.plan.tokens))
        self.task.save_plan(plan, source.data)
        self.teacher = self._model(source, members, self.blend)
        self.outcome = source.require_outcome()
        if self.outcome["refitted"]:
            progress.warn("The ensemble is taken from before its refit, which saw the rows that judge the result.")

    def single_model(
        self, parent: Trial | None, name: str | None, unlabelled: list[Example], onnx: bool
    ) -> tuple[Trial, Blend]:
        source, task = self.source, self.task
        if parent is None:
            added = add_model(task, str(name), self.budget, self.progress)
            if onnx and is_word_vectors(added):
                raise InputError("--onnx needs a transformer, not word vectors. Choose another --model.")
            student = newcomer(added, self.members[0], bool(source.data.columns.spans))
            return self._distil(student, added.folder.name, unlabelled), Blend()
        if parent.backbone:
            copy(source.run / "backbones" / parent.backbone, task.run / "backbones" / parent.backbone)
            task.plan.backbones[str(source.model_name(parent))] = parent.backbone
        if self.members == [parent] and len(parent.fit_scores) == 1 and answers_in_own_classes(parent):
            self.progress.warn("The run's model is a single one already, so it needs no distilling.")
            return task.adopt(parent, source), self.blend
        return self._distil(grown_from(source, parent), parent.backbone, unlabelled), Blend()

    def as_onnx(self, trial: Trial) -> Trial:
        from tunery.compression.int8 import stage_graph  # brings torch

        self.progress.say("Exporting to ONNX with int8 weights")
        tuned = unwrap(self._model(self.task, [trial], Blend()).members[0][0])[1]
        name, folder = f"{tuned.backbone.name}-int8-{self.run.id[:6]}", f"{trial.backbone}-int8-{self.run.id[:6]}"
        stage_graph(tuned, name, self.task.run / "backbones" / folder)
        self.task.plan.backbones[name] = folder
        student = Student("onnx", rewriting(trial.config) | own_parameters("onnx", trial.config), None)
        return self._fit("int8", student, folder, self.source.data.examples("train")[:1])

    def conclude(self, trial: Trial, blend: Blend) -> None:
        self.progress.say("Timing the models")
        source, task, single = self.source, self.task, self.outcome["best_single"]
        examples, predictions = task.judged_rows, blend(task.judged_predictions([trial]))
        targets, groups = task.data.problem.truth(examples)
        taught = self.blend(source.judged_predictions(self.members))
        student, teacher = (task.metric.inputs(each, self.decision) for each in (predictions, taught))
        found = compare(task.metric, targets, student, teacher, groups)

        def figures(score: float, model: Model) -> dict[str, float]:
            return {"score": score} | measure(model, examples)

        alone = [it for it in source.trials() if it.number == single["trial"]]
        earlier = self.outcome.get("compression") or {
            "ensemble": figures(found.second, self.teacher),
            "best_single": figures(single[self.outcome["judged_on"]], self._model(source, alone, Blend())),
        }
        own = {"compressed": figures(found.first, self._model(task, [trial], blend)), "against_source": asdict(found)}
        score: Any = None if trial.score is None else task.metric(*self._validation(trial, blend))
        selection = Selection([0], blend, self.decision, "compressed", score, 0, blend, self.decision, score, {})
        choice = Choice(selection, [trial], trial)
        task.save_plan(task.plan, task.data)
        publish(
            self.run, task, choice, {"compression": earlier | own, "best_single": single, "against_best_single": None}
        )
        self.run.save_status(Status("finished", self.budget.used(), self.progress.warnings))

    def _validation(self, trial: Trial, blend: Blend) -> tuple[np.ndarray, np.ndarray]:
        predictions: Any = self.task.validation_predictions(trial)
        scores = self.task.metric.inputs(blend([predictions]), self.decision)
        return self.task.data.problem.targets(self.task.selection_rows), scores

    def _distil(self, student: Student, backbone: str | None, unlabelled: list[Example]) -> Trial:
        source = self.source
        train = source.data.examples("train")
        if not has_validation(source):
            train = train + source.data.examples("validation")
        self.progress.say("Asking the ensemble")
        rows = islice(
            soft_labels.transfer_rows(self.teacher, train, unlabelled, self.seed), get_family(student.family).max_rows
        )
        answered = soft_labels.with_soft_labels(self.teacher, rows, self.budget.at(TEACHING_SHARE))
        if next(rows, None):
            self.progress.warn(f"There was time for only {len(answered):,} rows. A larger --budget may score higher.")
        self.progress.say(f"Training one model on its answers for {len(answered):,} rows")
        return self._fit("distilled", student, backbone, answered)

    def _fit(self, name: str, student: Student, backbone: str | None, train: list[Example]) -> Trial:
        """A trial like any other, but in this process, and on all of its cores."""
        task, validation = self.task, self.task.selection_rows
        examples, held_out = [*validation, *train], np.arange(len(validation))
        test = [example._replace(target=None) for example in task.data.examples("test")]
        fold = Fold(np.arange(len(validation), len(examples)), held_out)
        trial = Trial(task.name, len(task.trials()), student.family, backbone, student.config, self.seed, name, name)
        # The last state is kept: it is the nearest to the teacher, and validation would choose by chance.
        request = TrialRequest(replace(trial, started=time.time()), self.budget.at(1), stop_at=1, start=student.start)
        rows = TaskRows(task.metric, examples, [fold], 1, test, [], math.inf)
        updates = list(TrialRun(request, rows, task.backbone(backbone), best_device() if backbone else "cpu").updates())
        trial = replace(updates[-1].trial, ended_at=self.budget.used())
        if trial.state != "finished" or (fit := updates[-2].fit) is None:
            raise RunFailed(f"The {name} model {trial.state}. Give a larger --budget, or another --model.")
        if not has_validation(self.source):
            trial = replace(trial, score=None, adjusted_score=None, curve=[])
            fit = fit._replace(rows=fit.rows[:0], validation=fit.validation[:0])
        task.save_fit(trial, fit)
        task.ledger.record(trial)
        return trial

    def _model(self, task: TaskFolder, members: list[Trial], blend: Blend) -> Model:
        folder = Path(tempfile.mkdtemp(dir=self.scratch), "model")
        export_model(task, self.run.id, members, blend, self.decision, None, folder)
        return Model(folder)
