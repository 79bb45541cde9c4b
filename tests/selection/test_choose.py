import json
from dataclasses import asdict

import numpy as np
import pytest

from selection.samples import NUMBER, classes, model, sure, task
from tunery.selection.choose import METHODS, select
from tunery.selection.methods import Evidence, greedy
from tunery.selection.metrics import get_metric
from tunery.selection.resampling import deal_for_validation
from tunery_trainables.decisions.calibration import softmax
from tunery_trainables.errors import InputError
from tunery_trainables.examples import UNSEEN
from tunery_trainables.problems.choice import MultipleChoice
from tunery_trainables.problems.classification import Classification

SHARES = [0.5, 0.3, 0.2]
METRIC = get_metric(None, classes(3))


def search(signals, rows=400, seed=0):
    rng, targets = task(seed, rows, SHARES)
    return [model(rng, targets, SHARES, signal) for signal in signals], targets, np.arange(rows)


def test_models_that_err_differently_are_combined():
    selection = select(*search([0.2, 1.5, 1.5, 0.2, 1.5]), METRIC)
    assert sorted(selection.members[:3]) == [1, 2, 4]
    assert selection.validation > selection.best_single_validation + 0.1


def test_a_far_better_model_is_not_diluted():
    candidates, targets, groups = search([0.5, 0.5, 3.0, 0.5])
    selection = select(candidates, targets, groups, get_metric("log_loss", classes(3)))
    assert (selection.members, selection.best_single, selection.method) == ([2], 2, "best single")


def test_a_somewhat_better_model_leads_the_blend():
    selection = select(*search([1.0, 1.0, 2.0, 1.0], rows=300), METRIC, "greedy")
    assert selection.members[0] == 2
    assert selection.blend.weights[0] > 0.5


def test_auto_beats_the_best_single_model_on_test_rows():
    for seed in range(4):
        rng, targets = task(seed, 3300, SHARES)
        models = [model(rng, targets, SHARES, 1.4, rng.normal(size=3), rng.uniform(0.5, 3)) for _ in range(5)]
        selection = select([each[:300] for each in models], targets[:300], np.arange(300), METRIC)
        ensemble = selection.decision.scores(selection.blend([models[member][300:] for member in selection.members]))
        single = selection.best_single_blend([models[selection.best_single][300:]])
        assert METRIC(targets[300:], ensemble) > METRIC(targets[300:], single) + 0.05


def test_noise_scores_at_chance_although_only_the_luckiest_are_available():
    metric, targets, naive, reported = get_metric("accuracy", classes(2)), np.arange(1000) % 2, [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = [softmax(rng.normal(size=(1000, 2))).astype(np.float32) for _ in range(200)]
        scores = np.array([metric(targets, each) for each in noise])
        selection = select(noise, targets, np.arange(1000), metric, available=scores >= np.sort(scores)[-8])
        naive.append(scores.max())
        reported.append([selection.validation, selection.best_single_validation])
    assert np.mean(naive) > 0.535
    assert np.mean(reported, axis=0) == pytest.approx(0.5, abs=0.025)  # 2.5 standard errors


def test_chosen_checkpoints_leave_less_bias_than_the_naive_best_has():
    metric, targets, rng = get_metric("accuracy", classes(2)), np.arange(300) % 2, np.random.default_rng(0)
    naive, reported = [], []
    for _ in range(5):
        trials = softmax(rng.normal(size=(30 * 20 * 300, 2))).astype(np.float32).reshape(30, 20, 300, 2)
        kept = [max(checkpoints, key=lambda each: metric(targets, each)) for checkpoints in trials]
        naive.append(max(metric(targets, each) for each in kept))
        reported.append(select(kept, targets, np.arange(300), metric).validation)
    assert np.mean(reported) < np.mean(naive) - 0.02


def test_copies_of_a_row_do_not_vouch_for_each_other():
    metric, rng = get_metric("accuracy", classes(2)), np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    noise = [softmax(rng.normal(size=(60, 2))).astype(np.float32)[groups] for _ in range(100)]
    assert select(noise, groups % 2, np.arange(600), metric).validation > 0.6
    assert select(noise, groups % 2, groups, metric).validation < 0.6


@pytest.mark.parametrize("method", METHODS)
def test_members_are_available_and_affordable(method):
    data, costs = search([2.5, 1.5, 1.5, 1.5, 1.5, 1.5]), np.array([1, 3, 3, 2, 2, 1])
    selection = select(*data, METRIC, method, 4, costs=costs, available=[False] + [True] * 5)
    assert 0 not in [*selection.members, selection.best_single]
    assert costs[selection.members].sum() <= 4
    assert len(select(*data, METRIC, method, 4, costs=[5] * 6).members) == 1


@pytest.mark.parametrize(
    ("method", "word"), [("best", "best"), ("average", "mean"), ("vote", "vote"), ("greedy", "greedy")]
)
def test_a_named_method_is_obeyed(method, word):
    assert word in select(*search([1.5] * 5), METRIC, method).method


def test_greedy_prefers_a_different_model_to_a_copy():
    overlaps = np.array([[[1.0, 1.0, 0.0], [1.0, 1.01, 0.0], [0.0, 0.0, 3.0]]])  # best weights: 3/4, 0, 1/4
    _, members, blend = greedy(Evidence(np.zeros(3), overlaps, np.ones(3), max_members=2))
    assert members in ([0, 2], [1, 2])
    assert blend.weights == pytest.approx([0.75, 0.25])


def test_a_selection_is_repeatable_plain_data_and_leaves_its_input_alone(tmp_path):
    candidates, targets, groups = search([1.5] * 4)
    np.save(tmp_path / "all.npy", candidates)
    selection = select(list(np.load(tmp_path / "all.npy", mmap_mode="r")), targets, groups, METRIC, seed=3)
    assert selection == select(candidates, targets, groups, METRIC, seed=3)
    json.dumps(asdict(selection) | {"held_out": selection.held_out.tolist()}, allow_nan=False)


def test_choices_get_no_offsets():
    rng, targets = task(0, 1500, SHARES)
    models = [model(rng, targets, SHARES, bias=[2, 0, 0]) for _ in range(2)]
    blend = select(models, targets, np.arange(1500), get_metric(None, MultipleChoice(("a", "b", "c")))).blend
    assert not any(rule.offsets for rule in (*blend.corrections, blend.calibration))


@pytest.mark.parametrize("name", NUMBER.metrics)
def test_numbers_are_averaged(name):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=300)
    models = [(targets + spread * rng.normal(size=300)).astype(np.float32)[:, None] for spread in (1, 9, 1, 1)]
    selection = select(models, targets, np.arange(300), get_metric(name, NUMBER))
    assert sorted(selection.members) == [0, 2, 3]
    assert selection.blend([np.array([[4.0]])] * 3)[0] == pytest.approx([4])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_awkward_inputs_give_a_usable_selection(seed):
    rng = np.random.default_rng(seed)
    rows, count, width = [1, 2, 3, 14, 40][seed % 5], rng.integers(1, 5), rng.choice([2, 2, 7])
    names = [name for name in Classification.metrics if name != "f1" or width == 2] + ["selection.samples:error_rate"]
    targets = rng.integers(UNSEEN, rng.integers(0, width + 1), rows)
    kinds = [
        np.full((rows, width), 1 / width, dtype=np.float32),
        np.eye(width, dtype=np.float32)[targets],
        sure(rng.integers(0, width, rows), width),
        sure([0] * rows, width),
    ]
    candidates = [kinds[kind] for kind in rng.integers(0, 4, count)]
    groups = rng.integers(0, rng.choice([1, 2, 100]), rows)
    selection = select(candidates, targets, groups, get_metric(rng.choice(names), classes(width)))
    json.dumps(asdict(selection) | {"held_out": selection.held_out.tolist()}, allow_nan=False)
    assert selection.blend([candidates[each] for each in selection.members]).sum(1) == pytest.approx(1, 1e-4)


def test_folds_keep_groups_whole_and_classes_even():
    groups = np.repeat(np.arange(50), 3)
    folds = deal_for_validation(groups, 5, np.random.default_rng(0), (groups < 10).astype(int))
    assert not np.ptp(folds.reshape(50, 3), axis=1).any()
    assert np.bincount(folds[groups < 10]).tolist() == [6] * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gredy"}, "Did you mean 'greedy'"),
        ({"max_members": 0}, "--max-members"),
        ({"available": [False]}, "weights"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        select(*search([1.0]), METRIC, **options)


def test_auto_takes_one_model_when_more_gain_nothing():
    rng, targets = np.random.default_rng(0), np.arange(200) % 2
    doubts = rng.uniform(0, 0.4, (4, 200, 1))
    perfect = list(np.abs(np.eye(2)[targets] - doubts).astype(np.float32))
    metric = get_metric("accuracy", Classification(("a", "b")))
    assert len(select(perfect, targets, np.arange(200), metric, "greedy").members) > 1
    assert select(perfect, targets, np.arange(200), metric).method == "best single"
