"""The data sets that trials are recorded on. Their test files are never read.

A set has rows that a sweep splits as usual, and judging rows that stand in for its test: the authors' validation
file, or else a part of the training file. Large sets are sampled, so that many trials can be recorded.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "comparison"))
import tasks

JUDGING_ROWS = 800


class Set(NamedTuple):
    source: str  # sets with one source are left out together
    read: Callable[[Path], tuple[pd.DataFrame, pd.DataFrame]]
    rows: int
    settings: dict[str, Any] = {}

    def tables(self) -> dict[str, pd.DataFrame]:
        rows, judging = self.read(Path(os.environ["TUNERY_DATA"]))
        return {"data": _sample(rows, self.rows), "test": _sample(judging, JUDGING_ROWS)}


def _sample(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    return rows.sample(min(most, len(rows)), random_state=0)


def _csv(folder: Path, split: str) -> pd.DataFrame:
    return pd.read_csv(next(folder.glob(f"{split}.csv*")), dtype=str, keep_default_na=False)


def suite(name: str, data: Path, judged_on: str | None = None, share: float = 0.3) -> tuple[pd.DataFrame, pd.DataFrame]:
    train = _csv(data / "suite" / name, "train")
    if judged_on:
        return train, _csv(data / "suite" / judged_on, "validation")
    judging = train.sample(frac=share, random_state=0)
    return train.drop(judging.index), judging


def task(name: str, data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    splits = tasks.TASKS[name](data)
    return splits["train"], splits["validation"]


PAIR = {"text": "text_a", "pair": "text_b"}
SETS = {
    "hwu64_5shot": Set("hwu64", partial(suite, "hwu64_5shot", judged_on="hwu64"), 320),
    "irony": Set("irony", partial(task, "irony"), 2400),
    "trec": Set("trec", partial(suite, "trec"), 3500),
    "sick": Set("sick", partial(suite, "sick", judged_on="sick"), 2000, PAIR),
    "hwu64": Set("hwu64", partial(suite, "hwu64", judged_on="hwu64"), 4000),
    "phrasebank": Set("phrasebank", partial(task, "phrasebank"), 1800),
    "hint3_curekart": Set("hint3", partial(suite, "hint3_curekart"), 420),
    "bbc": Set("bbc", partial(suite, "bbc", share=0.15), 700, {"folds": 1}),
    "chemprot": Set("chemprot", partial(suite, "chemprot", judged_on="chemprot"), 1200, {"metric": "accuracy"}),
    "stance": Set("stance", partial(task, "stance"), 2000, {"text": "text", "pair": "pair"}),
    "tweets_fr": Set("tweets_fr", partial(suite, "tweets_fr", judged_on="tweets_fr"), 1839),
    "sms_spam": Set("sms_spam", partial(suite, "sms_spam"), 1500),
    "phrasebank_150": Set("phrasebank", partial(task, "phrasebank"), 150),
}
