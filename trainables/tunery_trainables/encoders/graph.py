"""A whole network as an ONNX graph, run by ONNX Runtime without torch."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tunery_trainables.encoders.tokens import Tokens
from tunery_trainables.plugins import require_package


def import_runtime(module: str = "onnxruntime") -> Any:
    require_package("onnxruntime", "An ONNX model")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its makers, from the moment that it loads
    return import_module(module)


def graph_inputs(tokens: Tokens, sequence: int) -> dict[str, np.ndarray]:
    places = tokens.places(np.array([sequence]))
    columns = {"input_ids": tokens.ids, "token_type_ids": tokens.types, "span_marks": tokens.marks}
    return {name: column[None, places].astype(np.int64) for name, column in columns.items()}


class Graph:
    """An ONNX graph. It runs a sequence at a time on each core, so no row's result depends on another."""

    def __init__(self, file: Path) -> None:
        runtime = import_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.inputs = [each.name for each in self.session.get_inputs()]

    def scores(self, tokens: Tokens) -> np.ndarray:
        def run(sequence: int) -> np.ndarray:
            inputs = graph_inputs(tokens, sequence)
            return self.session.run(None, {name: inputs[name] for name in self.inputs})[0]

        if len(tokens) == 1:
            return run(0)
        from joblib import cpu_count  # honours affinity and container quotas

        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.concatenate(list(pool.map(run, range(len(tokens)))))
