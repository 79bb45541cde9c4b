import math
import random

import numpy as np
import pandas as pd
import pytest

from tunery.data import near_duplicates
from tunery.data.hashing import row_hashes
from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.data.splits import SPLITS, TOLERANCE, folds, stratified
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.problems.classification import Classification
from tunery_trainables.problems.regression import Regression


def sides(table, **settings):
    """The table's rows that are used, with the split of each."""
    data = prepare(DataSettings(**settings), {"data": table})
    side = {int(example.id) - 1: split for split in SPLITS for example in data.examples(split)}
    return table.reset_index(drop=True).assign(side=pd.Series(side)).dropna(subset="side")


def kin(*rows):
    return near_duplicates.find([Example("", row if isinstance(row, tuple) else (row,)) for row in rows])[1]


@pytest.mark.parametrize("seed", range(40))
def test_every_class_is_near_its_quota_in_every_split(seed):
    draw = np.random.default_rng(seed)
    sizes = draw.choice([1, 2, 3, 5, 12, 40, 300], size=6)
    strata = np.repeat(np.arange(6), sizes)
    split = stratified(draw.integers(2**62, size=len(strata)), strata, (0.2, 0.1), seed)
    for stratum, size in enumerate(sizes):
        counts = np.bincount(split[strata == stratum], minlength=3)
        assert counts[:size].all()
        for count, quota in zip(counts[1:], (0.2 * size, 0.1 * size), strict=True):
            assert math.floor(quota * (1 - TOLERANCE)) <= count <= math.ceil(quota * (1 + TOLERANCE))


@pytest.mark.parametrize("seed", range(4))
def test_a_row_keeps_its_split_when_the_file_grows(labelled, seed):
    old, new = labelled(["a", "a", "b"] * 300, seed), labelled(["a", "b", "c"] * 200, seed + 100)
    before = sides(old).set_index("text")["side"]
    after = sides(pd.concat([new, old, old[:50]]).sample(frac=1, random_state=seed))
    assert after.drop_duplicates("text").set_index("text")["side"][before.index].equals(before)
    assert not sides(old, split_seed=1).set_index("text")["side"].equals(before)


def test_hashes_never_change():
    # Stored models and last month's splits depend on these very numbers.
    hashes = row_hashes([Example("", ("It's  FINE!",)), Example("", ("it’s fine",)), Example("", ("it s", "fine"))])
    assert hashes[0] == hashes[1] == 11896401897156434074 != hashes[2]
    assert stratified(np.arange(12), np.zeros(12), (0.25, 0.25), 0).tolist() == [
        1,
        0,
        1,
        2,
        0,
        0,
        1,
        0,
        0,
        1,
        1,
        2,
    ]


def test_near_duplicates_and_user_groups_stay_on_one_side(sentences):
    families = [
        [text, text.upper(), f"{text} thanks", f"{text} order 1234", f"{reply}\n> {text}"]
        for text, reply in zip(sentences(60, words=15), sentences(60, seed=1), strict=True)
    ]
    table = pd.DataFrame(
        [(text, "ab"[number % 2], number, number // 3) for number, it in enumerate(families) for text in it],
        columns=["text", "label", "family", "user"],
    )
    assert sides(table).groupby("family")["side"].nunique().max() == 1
    assert sides(table, near_duplicates=False).groupby("family")["side"].nunique().max() > 1
    by_user = sides(table, group="User")
    assert by_user.groupby("user")["side"].nunique().max() == 1 and by_user["side"].nunique() == 3


def test_a_text_that_every_user_wrote_does_not_join_them_all(labelled):
    table = labelled(["a", "b"] * 100).assign(user=np.arange(200) // 5)
    table.loc[::5, "text"] = "thanks"
    split = sides(table, group="user")
    assert split.groupby("user")["side"].nunique().max() == 1 and split["side"].nunique() == 3
    assert "thanks" not in set(split.query("side == 'train'")["text"])


def test_one_changed_word_is_found_and_unrelated_texts_are_not(sentences):
    texts = sentences(300, words=15)
    changed = [text.replace(random.Random(text).choice(text.split()), "other") for text in texts]
    keys = kin(*texts, *changed)
    assert (keys[:300] == keys[300:]).mean() > 0.97
    assert len(set(keys[:300])) == 300


def test_pairs_that_share_one_segment_are_unrelated(sentences):
    (claim,) = sentences(1, words=80)
    assert len(set(kin(*((claim, reply) for reply in sentences(50, seed=1, words=4))))) == 50


def test_numbers_and_addresses_do_not_tell_texts_apart():
    assert len(set(kin("TrialRequest 12 for a@b.org", "TrialRequest 995 for carol@d.com"))) == 1


def test_a_file_of_few_templates_can_still_be_split():
    labels = ["late", "lost"] * 100
    table = pd.DataFrame({"text": [f"My parcel number {i // 4} is {it}" for i, it in enumerate(labels)]})
    data = prepare(DataSettings(), {"data": table.assign(label=labels)})
    texts = [set(data.table(split)["text"]) for split in SPLITS]
    assert sum(map(len, texts)) == 100 and min(map(len, texts)) >= 8
    assert "too few templates" in data.notices[0]


def test_a_few_large_groups_still_fill_the_held_out_splits():
    groups = np.repeat(np.arange(6), [100, 100, 100, 100, 2, 1])
    for seed in range(20):
        assert np.bincount(stratified(groups, np.zeros(403), (0.15, 0.15), seed)).min() >= 100


def test_a_large_group_goes_to_training():
    groups = np.concatenate([np.zeros(60, dtype=int), np.arange(1, 141)])
    for seed in range(20):
        assert not stratified(groups, np.zeros(200), (0.15, 0.15), seed)[:60].any()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y %H:%M", "%m/%d/%y", "%b %d, %Y", "%Y%m%d"])
def test_the_newest_rows_are_held_out(labelled, form):
    days = pd.date_range("2023-12-01", periods=100)
    table = labelled(["a", "b"] * 50).assign(when=days.strftime(form), day=days).sample(frac=1, random_state=0)
    ordered = sides(table, time="when").sort_values("day")["side"].tolist()
    assert ordered == ["train"] * 70 + ["validation"] * 15 + ["test"] * 15


def test_older_copies_of_the_newest_rows_are_left_out(labelled):
    table = labelled(["a", "b"] * 20).assign(when=range(40))
    table.loc[0, "text"] = table.loc[39, "text"] + " again"
    assert sides(table, time="when")["when"].tolist() == list(range(1, 40))


def test_dates_that_read_two_ways_need_a_format(labelled):
    table = labelled(["a", "b"] * 18).assign(when=[f"0{d}/0{m}/2024" for d in range(1, 7) for m in range(1, 7)])
    with pytest.raises(InputError, match="--time-format"):
        sides(table, time="when")
    held = sides(table, time="when", time_format="%d/%m/%Y").query("side == 'test'")
    assert held["when"].str.endswith("06/2024").all()


def test_a_sample_is_drawn_from_the_whole_file(labelled):
    train = sides(labelled(["a"] * 500 + ["b"] * 499 + ["rare"]), max_rows=41).query("side == 'train'")
    assert len(train) == 41 and abs((train["label"] == "a").sum() - 20) <= 2
    assert set(train.index // 250) == {0, 1, 2, 3} and "rare" in set(train["label"])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("problem", [Classification(("a", "b", "c")), Regression()])
def test_folds_are_even_and_keep_groups_whole(seed, problem):
    targets = np.array([0] * 80 + [1] * 20 + [2])
    groups = np.arange(101) // 2 + 1
    examples = [Example("", ("",), target, group) for target, group in zip(targets, groups, strict=True)]
    fold = folds(examples, problem, 5, seed)
    assert pd.Series(fold).groupby(groups).nunique().max() == 1
    assert np.ptp(np.bincount(fold)) <= 2
    if problem.kind == "class":
        assert np.bincount(fold[targets == 1]).tolist() == [4] * 5
