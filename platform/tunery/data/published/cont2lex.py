"""Cont2Lex: do two words contrast in a context? (Lei, Miao, Xie, Webber, Liu, Chua and Chen)."""

import re

import pandas as pd

from tunery.data.published._downloads import Upstream, data_folder, read_published
from tunery.data.published._task import PublishedTask, Submission
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.inputs.spans import NOT_FOUND, Span

_FULL = "cont2lex.csv"  # the authors send it on request; only a sample is public
UPSTREAM = Upstream(
    "cont2lex",
    "cont2lex/cont2lex.github.io/fc8b74cf97fcaf67ef192778eebb09ea566bab49/files",
    {
        "cont2lex-samples.csv": "a45f1365e21bf788ee9ba83b9e4724c07a92221aa7f5c089e9721428931dfe76",
    },
    by_hand=(_FULL,),
)
_SENTENCE_END = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\b[A-Z])[.!?]["')]*\s*["'(]*[A-Z]""")


def _tables() -> dict[str, pd.DataFrame]:
    full = data_folder() / UPSTREAM.folder / _FULL
    table = read_published(full if full.exists() else UPSTREAM.fetch("cont2lex-samples.csv"), ",", header=True)
    table = table.rename(columns={"label": "answer"})
    examples = Columns(text=("context",), spans=("w1", "w2")).examples(table)
    slices = [derived_slices(example.segments[0], *example.spans) for example in examples]
    return {"train": table.join(pd.DataFrame(slices, columns=["same_sentence", "repetition"]))}


def derived_slices(text: str, first: Span, second: Span) -> tuple[str, str]:
    """Whether the two words share a sentence, and whether one word stands on the same side of both."""
    if NOT_FOUND in (first, second):
        return "unknown", "unknown"
    first, second = sorted((first, second))
    apart = _SENTENCE_END.search(text, first[1], second[0] + 1)
    repeated = _neighbours(text, first) & _neighbours(text, second)
    return "no" if apart else "yes", "yes" if repeated else "no"


def _neighbours(text: str, span: Span) -> set[tuple[str, str]]:
    before, after = (re.findall(r"\w+", side.casefold()) for side in (text[: span[0]], text[span[1] :]))
    return {("before", word) for word in before[-1:]} | {("after", word) for word in after[:1]}


TASKS = [
    PublishedTask(
        "cont2lex",
        _tables,
        {
            "text": "context",
            "spans": ["w1", "w2"],
            "label": "answer",
            "slices": ["same_sentence", "repetition"],
        },
        Submission("predictions.txt"),
    )
]
