import numpy as np
import optuna
import pytest

import tiny
from tunery import InputError
from tunery.search.space import Candidate


def draws(space, count=60):
    study, arms = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)), list(space.arms.values())
    return [Candidate(arm, arm.suggest(study.ask())) for arm in (arms[n % len(arms)] for n in range(count))]


def test_the_default_space_searches_everything_jointly(planned):
    drawn = draws(planned().space)
    assert {it.arm.family for it in drawn} == {"ngram", "probe", "finetune"}
    tuned = [it.config for it in drawn if it.arm.family == "finetune"]
    for name in ("learning_rate", "class_weights", "batch_size", "epochs", "pooling", "frozen"):
        assert len({str(config[name]) for config in tuned}) > 1


def test_class_weight_triples_have_mean_one_and_reach_wide_ratios(planned):
    weights = np.array([list(it.config["class_weights"].values()) for it in draws(planned().space, 300)])
    assert weights.mean(axis=1) == pytest.approx(1, abs=0.01)
    assert 40 < (weights.max(axis=1) / weights.min(axis=1)).max() <= 101


def test_many_classes_share_one_exponent(planned):
    frame = tiny.tickets().assign(label=lambda it: it.label + (it.index % 2).astype(str))
    assert all(0 <= it.config["class_weights"] <= 1 for it in draws(planned(frame).space))


def test_starts_and_draws_obey_a_narrowed_space(planned):
    narrowed = {"learning_rate": {"low": 1e-5, "high": 2e-5}, "epochs": [7, 9], "pooling": "cls", "dropout": 0.3}
    space = planned(families={"finetune": narrowed | {"class_weights": {"Login": 4}}}).space
    for config in (it.config for it in space.starts + draws(space, 20)):
        assert 1e-5 <= config["learning_rate"] <= 2e-5
        assert (config["epochs"] in (7, 9), config["pooling"], config["dropout"]) == (True, "cls", 0.3)
        assert config["class_weights"] == {"billing": 0.5, "delivery": 0.5, "login": 2}


def test_a_grid_is_every_combination(planned):
    space = planned(sampler="grid", families={"ngram": {"c": [1, 2], "words": [1, 2, 3]}}).space
    assert sorted((it.config["c"], it.config["words"]) for it in space.starts) == [
        (c, n) for c in (1, 2) for n in (1, 2, 3)
    ]


def test_recipes_alone_mean_no_search(planned):
    space = planned(recipes=[{"name": "mine", "learning_rate": 1e-5}], parameters={"epochs": 4}).space
    assert not space.arms
    assert [(it.name, it.config) for it in space.recipes] == [("mine", {"learning_rate": 1e-5, "epochs": 4})]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": ["fintune"]}, "Did you mean 'finetune'"),
        ({"families": {"finetune": {"learning_rat": 1}}}, "Did you mean 'learning_rate'"),
        ({"families": {"finetune": {"pooling": "max"}}}, "finetune.pooling 'max'"),
        ({"families": {"finetune": {"learning_rate": -1}}}, "greater than 0"),
        ({"families": {"ngram": {"c": {"low": 2, "high": 1}}}}, "low <= high"),
        ({"families": {"ngram": {"class_weights": {"biling": 2}}}}, "Did you mean 'billing'"),
        ({"families": {"ngram": {"class_weights": [1.5, 0.03, 0.7]}}}, "write weights by label"),
        ({"families": []}, "nothing to train"),
        ({"parameters": {"epoch": 2}}, "Did you mean 'epochs'"),
        ({"sampler": "grid", "families": {"ngram": {"c": {"low": 1, "high": 2}}}}, "needs values"),
        ({"cpus_per_trial": 3}, "no such node"),
        ({"gpus_per_trial": 1}, "no such node"),
    ],
)
def test_a_bad_space_is_refused(planned, settings, message):
    with pytest.raises(InputError, match=message):
        planned(**settings)


def test_families_as_a_list_with_settings(planned):
    assert planned(families=["probe", {"ngram": {"c": 7}}]).space.starts[-1].config["c"] == 7


def test_the_positive_class_is_checked_and_respelt(planned):
    two = tiny.tickets().query("label != 'login'")
    assert planned(two, positive="Billing ").task.settings.positive == "billing"
    with pytest.raises(InputError, match="Did you mean 'billing'"):
        planned(two, positive="biling")
