import os
import random
import string
from pathlib import Path

import pandas as pd
import pytest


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
