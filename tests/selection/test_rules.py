import numpy as np
import pytest

from selection.samples import classes, model, task
from tunery.selection.calibration import calibrate
from tunery.selection.choose import METHODS, select
from tunery.selection.metrics import get_metric
from tunery.selection.resampling import Folds
from tunery.selection.rules import corrections_help, fit_calibration, fit_decision
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.calibration import Calibration

SHARES = [0.6, 0.3, 0.1]
ACCURACY = get_metric("accuracy", classes(3))


def blended(rows, **flaws):
    rng, targets = task(0, rows, SHARES)
    return ACCURACY, targets, model(rng, targets, SHARES, **flaws), Folds(targets, np.arange(rows), rng)


def test_a_blend_is_calibrated_only_where_that_helps():
    assert fit_calibration(*blended(3000)) == Calibration()
    assert fit_calibration(*blended(3000, confidence=3)).temperature == pytest.approx(3, rel=0.1)
    assert np.argmin(fit_calibration(*blended(3000, bias=[0, 2, 0])).offsets) == 1


def test_a_decision_gets_free_offsets_only_where_they_clearly_help():
    assert fit_decision(*blended(3000)) == Argmax()
    assert np.argmin(fit_decision(*blended(3000, bias=[0, 2, 0])).offsets) == 1
    assert fit_decision(*blended(300, bias=[0, 2, 0])) == Argmax()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bias", [0, 1.5], ids=["calibrated", "trained with class weights"])
@pytest.mark.parametrize(("name", "least_answered"), [("macro_f1", 0.025), ("balanced_accuracy", 0.1)])
def test_probabilities_stay_true_while_answers_favour_the_rare_class(name, least_answered, bias, method):
    shares, rows = [0.95, 0.05], 2000
    rng, targets = task(0, rows + 10_000, shares)
    models = [model(rng, targets, shares, signal=1.2, bias=[0, bias]) for _ in range(3)]
    metric = get_metric(name, classes(2))
    chosen = select([each[:rows] for each in models], targets[:rows], np.arange(rows), metric, method)
    probabilities = chosen.blend([models[member][rows:] for member in chosen.members])
    assert probabilities[:, 1].mean() == pytest.approx(0.05, abs=0.012)
    assert chosen.decision.decide(probabilities).mean() >= max(least_answered, probabilities.argmax(1).mean())


def test_members_are_calibrated_although_their_mean_is_then_too_timid():
    rng, targets = task(0, 1000, SHARES)
    members = [model(rng, targets, SHARES, confidence=confidence) for confidence in (1, 1.5, 5)]
    corrections = tuple(calibrate(targets, member, with_offsets=True) for member in members)
    blend, log_loss = Blend("mean", (1, 1, 1), corrections), get_metric("log_loss", classes(3))
    assert log_loss(targets, blend(members)) > log_loss(targets, blend.uncalibrated()(members))
    assert corrections_help(ACCURACY, targets, blend, members, Folds(targets, np.arange(1000), rng))
