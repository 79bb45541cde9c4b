"""The tasks of the comparison, as three CSV files each, so that every contender reads the same rows."""

import os
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from tunery.data.published import perspectrum

TRAIN_ROWS, VALIDATION_ROWS = 3000, 600
Splits = dict[str, pd.DataFrame]


def irony(data: Path) -> Splits:
    def lines(name: str) -> list[str]:
        return (data / f"irony/{name}.txt").read_text().rstrip("\n").split("\n")

    files = {"train": "train", "validation": "val", "test": "test"}
    return {
        split: pd.DataFrame({"text": lines(f"{file}_text"), "label": lines(f"{file}_labels")})
        for split, file in files.items()
    }


def phrasebank(data: Path) -> Splits:
    lines = (data / "phrasebank/Sentences_50Agree.txt").read_text("latin-1").rstrip("\n").split("\n")
    rows = pd.DataFrame([line.rsplit("@", 1) for line in lines], columns=["text", "label"]).drop_duplicates("text")
    train, rest = train_test_split(rows, train_size=TRAIN_ROWS, stratify=rows.label, random_state=0)
    validation, test = train_test_split(rest, train_size=VALIDATION_ROWS, stratify=rest.label, random_state=0)
    return {"train": train, "validation": validation, "test": test}


def stance(_: Path) -> Splits:
    """Pairs of a claim and a perspective. The release's splits share no claim."""
    [task] = (it for it in perspectrum.TASKS if it.name == "perspectrum-stance-original")
    columns = {"claim_text": "text", "perspective_text": "pair", "label": "label"}
    return {split: table[list(columns)].rename(columns=columns) for split, table in task.tables().items()}


TASKS = {task.__name__: task for task in (irony, phrasebank, stance)}


def write_task(name: str, folder: Path) -> None:
    limits = {"train": TRAIN_ROWS, "validation": VALIDATION_ROWS, "test": 1500}
    for split, rows in TASKS[name](Path(os.environ["TUNERY_DATA"])).items():
        rows.sample(min(len(rows), limits[split]), random_state=0).to_csv(folder / f"{split}.csv", index=False)
