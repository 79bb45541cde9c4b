import os
import random
import string
from pathlib import Path

import pandas as pd
import pytest

from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.data.splits import SPLITS


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, and give the path."""

    def save(name: str, content: str | bytes) -> str:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save


@pytest.fixture
def sentences():
    """Make unrelated texts of made-up words."""

    def make(count: int, seed: int = 0, words: int = 12) -> list[str]:
        draw = random.Random(seed).choices
        return [" ".join("".join(draw(string.ascii_lowercase, k=5)) for _ in range(words)) for _ in range(count)]

    return make


@pytest.fixture
def labelled(sentences):
    """Make a table of unrelated texts with these labels."""
    return lambda labels, seed=0: pd.DataFrame({"text": sentences(len(labels), seed), "label": labels})


@pytest.fixture
def real_data() -> Path:
    if not os.environ.get("TUNERY_DATA"):
        pytest.skip("TUNERY_DATA names no folder of real data")
    return Path(os.environ["TUNERY_DATA"])


@pytest.fixture
def rows(sentences):
    """Thirty texts with their classes. Some have what an encoding or a quote could spoil."""
    texts = [f'{text} café, "so"' if n % 5 == 0 else text for n, text in enumerate(sentences(30, words=6))]
    return dict(zip(texts, ["billing", "delivery", "login"] * 10, strict=True))


@pytest.fixture
def load():
    """Prepare a source, and give the task's data with each text's label under `answers`."""

    def prepared(data, **settings):
        tables = {key: settings.pop(key) for key in ("validation", "test") if key in settings} | {"data": data}
        task = prepare(DataSettings(**settings), tables)
        examples = [it for split in SPLITS for it in task.examples(split) if it.target is not None]
        labels = task.problem.labels
        task.answers = {it.segments[0]: labels[it.target] if labels else it.target for it in examples}
        return task

    return prepared
