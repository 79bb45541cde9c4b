"""Perspectrum (Chen, Khashabi, Yin, Callison-Burch and Roth), as released and in the CIS 530 form."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from tunery.data.published._downloads import Upstream
from tunery.data.published._task import PublishedTask, Submission

COURSE = Upstream(
    "perspectrum/cis530",
    "computational-linguistics-class/computational-linguistics-class.github.io/"
    "2482a43a3fbe0eba8eb7598d07e582ab73ef99d3/homework/perspectives",
    {
        "perspectrum_relevance_dev.json": "2ddc14d132cd9e98e3868943b16f8cc071479ebe09cf0e2e8ac5b225c511acd5",
        "perspectrum_relevance_test_no_label.json": "a23b0b36ccb1aa8335625bb218f8d2c552059d6d3179f432dec9cb6403a43304",
        "perspectrum_stance_dev.json": "d02e5651a8caaa14b6408121c2a68548ea1f783ceb0023daadf78b484822186f",
        "perspectrum_stance_test_no_label.json": "65f64a76b0caac41d202742ebb6003cd5c83e94b13bf221c28d47463efccf505",
        "perspectrum_train.json": "2fed7d040924d19b0d32bc943eee990ad2e739be5a91d64476416d60c2e06a75",
    },
)
ORIGINAL = Upstream(
    "perspectrum/original",
    "CogComp/perspectrum/b42c27b85f20f2a35c0a0895698fa242ccf160ab/data/dataset",
    {
        "dataset_split_v1.0.json": "5ba5296f6e5956c44a2fd014b15a3f7c10b9a253451162932acaf217f20cd7da",
        "perspective_pool_v1.0.json": "d4d4e78c4777ea971d26546a8819aa9e02c5a68ffff45e10b40ca0cb91b43ae4",
        "perspectrum_with_answers_v1.0.json": "39d0391d26ebe21efb1cc3162abcc3c4212d2eadfb07514129c3015d6f6ae1f1",
    },
)
_COLUMNS = ["cid", "pid", "claim_text", "perspective_text", "label"]
_STANCES = {"SUPPORT": "support", "UNDERMINE": "refute"}


def _load(upstream: Upstream, name: str) -> Any:
    return json.loads(upstream.fetch(name).read_bytes())


def _frame(rows: Iterable[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_COLUMNS).astype("str")


def _course_tables(task: str) -> dict[str, pd.DataFrame]:
    """The training file lists each claim's own perspectives, so for relevance it has no negatives."""
    sides = {"perspective_for": "support", "perspective_against": "refute"}
    train = _frame(
        (claim["cid"], it["id"], claim["claim_text"], it["text"], stance if task == "stance" else "1")
        for claim in _load(COURSE, "perspectrum_train.json")
        for side, stance in sides.items()
        for it in claim[side]
    )
    dev = pd.DataFrame(_load(COURSE, f"perspectrum_{task}_dev.json")).astype("str")
    test = pd.DataFrame(_load(COURSE, f"perspectrum_{task}_test_no_label.json")).astype("str")
    return {"train": train, "validation": dev.replace({"label": {"True": "1", "False": "0"}}), "test": test}


def _original_tables(task: str) -> dict[str, pd.DataFrame]:
    part_of = _load(ORIGINAL, "dataset_split_v1.0.json")
    texts = {it["pId"]: it["text"] for it in _load(ORIGINAL, "perspective_pool_v1.0.json")}
    table = _frame(
        (claim["cId"], pid, claim["text"], texts[pid], _STANCES[cluster["stance_label_3"]])
        for claim in _load(ORIGINAL, "perspectrum_with_answers_v1.0.json")
        for cluster in claim["perspectives"]
        for pid in cluster["pids"]
    )
    parts = {"train": "train", "validation": "dev", "test": "test"}
    tables = {split: table[table["cid"].map(part_of) == part] for split, part in parts.items()}
    if task == "relevance":
        tables = {split: it.assign(label="1") for split, it in tables.items()}
        tables |= {split: _with_negatives(tables[split]) for split in ("validation", "test")}
    return {split: it.reset_index(drop=True) for split, it in tables.items()}


def _with_negatives(positives: pd.DataFrame) -> pd.DataFrame:
    """The release has no negatives. Each row is also paired with the perspective half a table further on."""
    half = len(positives) // 2
    others = pd.concat([positives[half:], positives[:half]]).set_index(positives.index)
    negatives = positives.assign(pid=others["pid"], perspective_text=others["perspective_text"], label="0")
    true_pairs = pd.MultiIndex.from_frame(positives[["cid", "pid"]])
    is_true = pd.MultiIndex.from_frame(negatives[["cid", "pid"]]).isin(true_pairs)
    return pd.concat([positives, negatives[~is_true]]).sort_index(kind="stable")


TASKS = [
    PublishedTask(
        f"perspectrum-{task}{release}",
        partial(tables, task),
        {"text": "claim_text", "pair": "perspective_text", "label": "label", "group": "cid"},
        Submission(f"{task}_test_predictions.txt", spellings={"support": "1", "refute": "0"}),
    )
    for task in ("relevance", "stance")
    for release, tables in (("", _course_tables), ("-original", _original_tables))
]
