"""What every kind of problem must do."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from tunery.selection.metrics import get_metric
from tunery_trainables.examples import Example
from tunery_trainables.problems.kinds import PROBLEMS, load_problem

ROOT = Path(__file__).parents[2]


@pytest.fixture(params=PROBLEMS)
def problem(request):
    kind = PROBLEMS[request.param]
    return kind(("a", "b", "c") if kind.probabilistic else ())


def test_it_is_stored_as_format_1_stored_it(problem):
    assert json.dumps(problem.to_dict()) == json.dumps({"kind": problem.kind, "labels": list(problem.labels)})
    assert load_problem(json.loads(json.dumps(problem.to_dict()))) == problem


def test_ideal_predictions_are_decided_right_and_beat_the_baseline(problem):
    targets, _ = problem.made_up_rows()
    ideal = problem.normalise(problem.ideal(targets).astype(np.float32))
    np.testing.assert_allclose(problem.default_decision().decide(ideal), targets)
    baseline = np.tile(problem.baseline(targets), (len(targets), 1))
    for metric in (get_metric(name, problem) for name in problem.metrics if name != "f1"):
        assert metric.gain(targets, ideal) > metric.gain(targets, baseline)


def test_both_losses_have_the_gradient_that_the_linear_head_assumes(problem):
    targets, _ = problem.made_up_rows()
    scores = np.random.default_rng(0).normal(size=(len(targets) * problem.sequences, problem.outputs))
    predictions, ideal = problem.activate(scores), problem.ideal(targets)
    assert (predictions.shape, predictions.dtype) == ((len(targets), problem.width), np.float32)

    tensor = torch.tensor(scores, requires_grad=True)
    losses = problem.loss(tensor, torch.tensor(targets))
    losses.sum().backward()
    factor = losses.sum().item() / problem.linear_loss(predictions, ideal).sum()
    np.testing.assert_allclose(
        tensor.grad.numpy().reshape(predictions.shape), factor * (predictions - ideal), atol=1e-4
    )


def test_a_teachers_labels_can_be_trained_on(problem):
    targets, predictions = problem.made_up_rows()
    rows = [problem.with_soft_label(Example("", ("text",)), line) for line in predictions]
    np.testing.assert_allclose(problem.ideal(problem.training_targets(rows)), predictions)
    assert problem.learnable(problem.targets(rows)).all()
    assert len(problem.strata(targets)) == len(problem.fold_strata(targets)) == len(problem.confidence(predictions))


def test_it_answers_in_plain_values_and_describes_itself(problem):
    targets, predictions = problem.made_up_rows()
    answers = problem.answers(problem.default_decision().decide(predictions), problem.labels)
    assert json.loads(json.dumps(answers)) == answers
    assert problem.describe("texts", targets)[0].startswith("Task: ")


def test_no_code_compares_a_kind():
    sources = [file for root in ("platform", "trainables") for file in (ROOT / root).rglob("*.*")]
    comparison = re.compile(r"problem\.kind\s*(==|!=|in |not in )|\[\w*\.?problem\.kind\]")
    assert [it for it in sources if it.suffix in (".py", ".html") and comparison.search(it.read_text())] == []
