from dataclasses import replace

import numpy as np
import pytest

import tiny
from tunery.execution.fitting import TrialRequest, TrialRun
from tunery.execution.tuning import task_rows
from tunery.store.ledger import Trial
from tunery.store.retention import discard_spare_weights
from tunery_trainables.family import Family, Progress


class Scripted(Family):
    """Perfect at its second validation, and worse before and after."""

    def fit(self, train, validation, seed, deadline):
        for self.step, right in enumerate([0.6, 1.0, 0.8]):
            targets = self.problem.targets(validation)
            targets[int(right * len(targets)) :] += 1
            yield Progress((self.step + 1) / 3, np.eye(3, dtype=np.float32)[targets % 3])

    def state(self):
        return {"step": np.array(self.step)}

    def restore(self, state):
        self.step = state["step"].item()

    def predict(self, examples):
        assert all(example.target is None for example in examples)
        return np.eye(3, dtype=np.float32)[[self.step] * len(examples)]


def updates(plan, family="finetune", checkpoint=None, **config):
    backbone = next(iter(plan.task.plan.backbones.values()))
    trial = Trial(plan.task.name, 0, family, backbone, config, seed=0)
    rows = task_rows(plan.task, plan.sweep)
    return list(
        TrialRun(TrialRequest(trial, checkpoint=checkpoint), rows, plan.task.backbone(backbone), "cpu").updates()
    )


def test_a_trial_keeps_its_best_state_and_never_sees_test_labels(planned, monkeypatch):
    monkeypatch.setattr("tunery_trainables.family.import_object", lambda path: Scripted)
    *_, fitted, last = updates(planned(), "mine:Scripted")
    assert (last.trial.state, last.trial.score) == ("finished", 1)
    assert fitted.fit.state["step"] == 1
    assert (fitted.fit.test.argmax(axis=1) == 1).all()


def test_diverged_and_collapsed_trials_are_marked(planned):
    plan = planned()
    assert updates(plan, learning_rate=1e30, epochs=1)[-1].trial.state == "diverged"
    assert updates(plan, learning_rate=3, epochs=1, pooling="cls")[-1].trial.state == "collapsed"


def timeless(trial):
    return replace(trial, seconds=0, curve=[point._replace(time=None) for point in trial.curve])


@pytest.mark.parametrize("folds", [1, 2])
def test_every_checkpoint_leads_to_the_same_model(planned, folds):
    plan, config = planned(folds=folds, checkpoint_every=1e-9, max_rows=100), {"learning_rate": 1e-3, "epochs": 2}
    whole = updates(plan, **config)
    checkpoints = [update.checkpoint for update in whole if update.checkpoint]
    assert len(checkpoints) == 2 * folds - 1
    for number, checkpoint in enumerate(checkpoints):
        plan.task.save_checkpoint(whole[0].trial, checkpoint)
        resumed = updates(plan, checkpoint=plan.task.checkpoint(whole[0].trial), **config)
        assert len(resumed) == len(whole) - number - 1
        assert timeless(resumed[-1].trial) == timeless(whole[-1].trial)
        np.testing.assert_array_equal(resumed[-2].fit.test, whole[-2].fit.test)


def test_folds_predict_each_row_once_and_never_train_on_it(planned):
    plan = planned(folds=4)
    rows = task_rows(plan.task, plan.sweep)
    assert sorted(np.concatenate([fold.validation for fold in rows.folds])) == list(range(len(rows.examples)))
    for fold in rows.folds:
        assert not {it.group for it in rows.take(fold.train)} & {it.group for it in rows.take(fold.validation)}


def test_only_weights_that_selection_may_want_are_kept(planned):
    plan = planned(max_members=1)
    *_, fitted, last = updates(plan, "ngram")
    for number in range(10):
        family = "probe" if number == 0 else "ngram"
        trial = replace(
            last.trial,
            number=number,
            adjusted_score=number,
            family=family,
            state="finished" if number < 9 else "collapsed",
        )
        plan.task.save_fit(trial, fitted.fit)
        plan.task.ledger.record(trial)
        discard_spare_weights(plan.task)
    assert [trial.number for trial in plan.task.trials() if plan.task.weights(trial)] == [0, 5, 6, 7, 8]
    assert all(plan.task.validation_predictions(trial) is not None for trial in plan.task.trials())


def test_a_class_that_only_validation_has_is_never_trained_on(planned):
    validation = tiny.tickets(60, seed=1).replace({"login": "novel"})
    assert planned(validation=validation).task.plan.folds == 1
    plan = planned(validation=validation, folds=3)
    rows = task_rows(plan.task, plan.sweep)
    assert {it.target for fold in rows.folds for it in rows.take(fold.train)} == {0, 1, 2}
    assert -1 in {it.target for fold in rows.folds for it in rows.take(fold.validation)}
