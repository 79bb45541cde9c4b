"""What the peers have in common. Each is called with FOLDER SEED, and leaves its test score in the folder."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"


def arguments() -> tuple[Path, int]:
    return Path(sys.argv[1]).resolve(), int(sys.argv[2])


def read(folder: Path, split: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"{split}.csv", dtype=str, keep_default_na=False)


def macro_f1(truth, predicted) -> float:
    return float(f1_score(truth, predicted, average="macro"))


def hand_in(folder: Path, score: float) -> None:
    (folder / "score.txt").write_text(str(score))


def has_bfloat16() -> bool:
    """The peers get the same precision as tunery."""
    import torch

    return torch.cpu._is_avx512_bf16_supported()
