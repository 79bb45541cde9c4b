"""UnImplicit 2021: does a wikiHow sentence need revision? (Roth, Anthonio and Bhat)."""

from pathlib import Path

import pandas as pd

from tunery.data.published._downloads import Upstream, data_folder, read_published
from tunery.data.published._task import PublishedTask, Submission

_TRAIN = "shared_task_traindata_march5.tsv.gz"
UPSTREAM = Upstream(
    "unimplicit",
    "unimplicit/unimplicit.github.io/42e8e9f0ab0fd597f3de88cd38ef263c372515b8/data",
    {
        "shared_task_devdata_mar22.tsv.gz": "58259301470478edb3f01ad348374d0958df34712d7f6f80e526a23a209b5775",
    },
    by_hand=(_TRAIN,),
)
_DEV = "shared_task_devdata_mar22.tsv.gz"  # the earlier jan29 file contains it, so training on that would leak
_COLUMNS = ["article", "line", "label", "sentence", "context", "revision_type", "revised_sentence"]


def _table(path: Path) -> pd.DataFrame:
    table = read_published(path, "\t", header=False)
    table = table.set_axis(_COLUMNS[: len(table.columns)], axis=1)
    return table.reindex(columns=_COLUMNS, fill_value="")


def _tables() -> dict[str, pd.DataFrame]:
    dev = _table(UPSTREAM.fetch(_DEV))
    train = data_folder() / UPSTREAM.folder / _TRAIN  # with no checksum to hold it to, it is not downloaded
    return {"train": _table(train), "validation": dev} if train.exists() else {"train": dev}


TASKS = [
    PublishedTask(
        "unimplicit",
        _tables,
        {
            "text": "sentence",
            "pair": "context",
            "label": "label",
            "group": "article",
            "extras": ["revision_type", "revised_sentence"],
        },
        Submission("predictions.tsv", ("article", "line")),
    )
]
