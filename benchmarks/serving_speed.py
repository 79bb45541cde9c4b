"""Prediction by one fine-tuned model on the CPU: the transformers pipeline, tunery in float32, and tunery in int8.

Usage: python benchmarks/serving_speed.py RUN [TASK]
RUN's model must be a single one, as after `tunery compress`. All get the rows that judged it, in their own order.
Choose one with `pooling: cls`: with `mean`, the pipeline has an extra layer to run.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from transformers import pipeline

import tunery
from tunery_trainables.model import Model

BATCH_SIZES = (1, 4, 8, 16, 32, 64)
REPEATS, SINGLE_ROWS = 3, 100

Predict = Callable[[list], list]


def seconds(predict: Predict, rows: list) -> float:
    began = time.perf_counter()
    predict(rows)
    return time.perf_counter() - began


def main(path: str, name: str | None = None) -> None:
    run = tunery.Run(path)
    task, model = run.folder.task(name), run.load(name)
    examples = task.judged_rows
    rows = [row.segments if len(row.segments) > 1 else row.segments[0] for row in examples]
    with tempfile.TemporaryDirectory() as scratch:
        int8: Model = tunery.compress(run, task=name, onnx=True, out=f"{scratch}/int8", quiet=True).model
        classify = pipeline("text-classification", str(tunery.export(model, f"{scratch}/plain")), device="cpu")

    def piped(size: int, rows: list) -> list:
        inputs = [row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]} for row in rows]
        return [answer["label"] for answer in classify(inputs, batch_size=size, truncation=True)]

    piped(8, rows[:64])
    best = min(BATCH_SIZES, key=lambda size: seconds(partial(piped, size), rows[:512]))
    contenders = {f"pipeline, batch {best}": partial(piped, best), "float32": model.predict, "int8": int8.predict}
    layers = classify.model.config.num_hidden_layers
    print(f"{len(rows):,} rows; pooling {model.manifest['members'][0]['config']['pooling']}; {layers} layers exported")
    for contender, predict in contenders.items():
        answers = np.eye(model.problem.width)[[model.problem.labels.index(str(it)) for it in predict(rows)]]
        score = task.metric(model.problem.targets(examples), answers)
        rate = len(rows) / median(seconds(predict, rows) for _ in range(REPEATS))
        latency = median(seconds(predict, [row]) for row in rows[:SINGLE_ROWS])
        print(f"{contender:20} {rate:7,.0f} rows a second  {1000 * latency:5.1f} ms for one row  score {score:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
