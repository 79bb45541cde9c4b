"""SemEval-2022 Task 7: plausible clarifications in wikiHow (Roth, Anthonio and Sauer)."""

from functools import partial

import pandas as pd

from tunery.data.published._downloads import Upstream
from tunery.data.published._task import PublishedTask, Submission

UPSTREAM = Upstream(
    "claire",
    "acidAnn/claire/acd3e0fae3b75bf06c1bc9a58dcad94deb22bc9e/data",
    {
        "dev_data.tsv": "6853e04aa06fe8a52c23be907812701704a52abf73929a071372351d20922cc7",
        "dev_labels.tsv": "e6034dd45903584d04cfb598fe2cebf8def01f8fbc72d542553c4965035c8377",
        "dev_scores.tsv": "9a3ad1689fd4a31b750cc287395130c6e537ed78273165fc0d303137f1ed9af0",
        "test_data.tsv": "405dbea2dc065f0a4db28d07e3515b9f293e18655512410903d9a772049861a2",
        "test_labels.tsv": "87709845d9aa62cdb55cbf0413d518f68947967eb2c4740967ad2649501afc52",
        "test_scores.tsv": "ddc18321947518c2cb0e6644417b99b78b4687202a088d8b75ea903aa4265a27",
        "train_data.tsv": "b6e4befb932a55087fe8cdc3fa2bbfbbc2899b6ff0624c5d7c9c3f916758ff1a",
        "train_labels.tsv": "ec10679e6337e53b4c807bf1aebe59d996f83e3318e49bfd2b1c2a1e25e4b8c4",
        "train_scores.tsv": "ee8c50c4acd954415f30017fd174ce17dafeae52561e25669d6faceb3465bf34",
    },
)
_FILLERS = [f"Filler{number}" for number in range(1, 6)]


def _table(part: str, answers: str, label: str) -> pd.DataFrame:
    """A row per filler. A score gives its label away, so a table has only one of the two."""
    templates = UPSTREAM.table(f"{part}_data.tsv", "\t")
    shared = templates.drop(columns=_FILLERS).assign(Template=f"{part}-" + templates["Id"])  # ids restart
    filled = [
        shared.assign(Id=templates["Id"] + f"_{number}", Filler=templates[column])
        for number, column in enumerate(_FILLERS, 1)
    ]
    table = pd.concat(filled).sort_index(kind="stable", ignore_index=True)
    gold = UPSTREAM.table(f"{part}_{answers}.tsv", "\t", header=False).set_index("column1")["column2"]
    return table.assign(**{label: table["Id"].map(gold)})


def _tables(answers: str, label: str) -> dict[str, pd.DataFrame]:
    parts = {"train": "train", "validation": "dev", "test": "test"}
    return {split: _table(part, answers, label) for split, part in parts.items()}


_DEFAULTS = {
    "text": "Sentence",
    "spans": "Filler",
    "before": "Previous context",
    "after": "Follow-up context",
    "id": "Id",
    "group": "Template",
    "slices": "Resolved pattern",
}
TASKS = [
    PublishedTask(
        "claire-a",
        partial(_tables, "labels", "label"),
        _DEFAULTS | {"label": "label"},
        Submission("labels.tsv", ("Id",)),
    ),
    PublishedTask(
        "claire-b",
        partial(_tables, "scores", "score"),
        _DEFAULTS | {"label": "score", "regression": True},
        Submission("scores.tsv", ("Id",)),
        metric="spearman",
    ),
]
