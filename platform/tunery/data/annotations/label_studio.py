"""Label Studio: its JSON with a record per task, and its CSV and JSON-MIN with a row per annotation."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tunery.data.annotations.nested import Annotated, Vote, answer_text, members, objects
from tunery.data.annotations.votes import merge_repeats
from tunery_trainables.inputs.columns import find_column

_CONTROLS = ("choices", "taxonomy", "rating", "number")  # a text area holds a comment, and labels mark spans


def take_apart(task: dict[str, Any]) -> Annotated | None:
    annotations = task.get("annotations", task.get("completions"))
    if not isinstance(task.get("data"), dict) or not isinstance(annotations, list):
        return None
    done = [it for it in objects(annotations) if not it.get("was_cancelled")]
    if any("result" not in it for it in done):
        return None
    deciding = [it for it in done if it.get("ground_truth")] or done
    return Annotated(task["data"], [vote for annotation in deciding for vote in _votes(annotation)])


def _votes(annotation: dict[str, Any]) -> Iterator[Vote]:
    for result in objects(annotation["result"]):
        value = members(result.get("value"))
        if "start" in value:  # an answer about a span, not about the text
            continue
        for control in value.keys() & _CONTROLS:
            answer = value[control]
            if control == "taxonomy" and isinstance(answer, list):
                answer = [" > ".join(map(str, path)) if isinstance(path, list) else path for path in answer]
            question = str(result.get("from_name", control))
            yield Vote(question, f"annotations.result.value.{control}", answer_text(answer))


def with_label(table: pd.DataFrame, label: str) -> pd.DataFrame:
    keys = [find_column(name, table) for name in ("id", "annotation_id", "annotator")]
    if not all(keys):
        return table
    column = find_column(label, table)
    if several := find_column(f"{label}.choices", table):  # where JSON-MIN puts more than one choice
        single = table[column] if column else ""
        column = column or label
        table = table.assign(**{column: table[several].where(table[several] != "", single)})
    return merge_repeats(table, keys[:1], column) if column else table
