"""A fine-tuned model as an ONNX graph with int8 weights."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from tunery.common.errors import InputError
from tunery.store.files import link, replacing
from tunery_trainables.encoders.conversion import to_transformers
from tunery_trainables.encoders.graph import graph_inputs, import_runtime
from tunery_trainables.examples import Example
from tunery_trainables.families.finetune import Finetune

TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
INT8_ARITHMETIC = 4  # in ONNX Runtime's numbering


class Scorer(nn.Module):
    """The network on one sequence, which needs no padding and no mask."""

    def __init__(self, tuned: Finetune) -> None:
        super().__init__()
        network = tuned.network
        self.model, self.head, self.backbone = to_transformers(network.encoder), network.head.cpu(), tuned.backbone
        self.pooling, self.spans = network.pooling, network.spans * (network.pooling == "spans")
        self.centre, self.spread = tuned.facts["scale"].tolist()

    def forward(self, input_ids: Tensor, token_type_ids: Tensor | None = None, span_marks: Any = None) -> Tensor:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        hidden = self.model(input_ids=input_ids, **types).last_hidden_state
        if self.pooling == "cls":
            features = hidden[:, self.backbone.summary_token]
        else:
            chosen = [(span_marks // 2**n % 2)[..., None] for n in range(self.spans)]
            means = [(hidden * tokens).sum(1) / tokens.sum(1).clamp(min=1) for tokens in chosen]
            features = torch.cat([hidden.mean(1), *means], dim=1)
        # Written as a sum, so that the head is not rounded with the matrix products.
        return ((features[:, None] * self.head.weight).sum(2) + self.head.bias) * self.spread + self.centre


def stage_graph(tuned: Finetune, name: str, folder: Path) -> None:
    """Write a backbone folder whose `model.onnx` goes from token ids to scores."""
    scorer, tokens = Scorer(tuned).eval(), tuned.tokens([Example("", ("some words to trace with",))])
    used = {"input_ids": True, "token_type_ids": tuned.backbone.uses_types, "span_marks": scorer.spans}
    inputs = {key: torch.from_numpy(array) for key, array in graph_inputs(tokens, 0).items() if used[key]}
    with replacing(folder) as draft, tempfile.TemporaryDirectory() as scratch, _quietly():
        for file in TEXT_FILES:
            link(tuned.backbone.folder / file, draft / file)
        backbone, floats = replace(tuned.backbone, folder=draft, name=name), Path(scratch, "floats.onnx")
        try:
            program: Any = torch.onnx.export(
                scorer,
                kwargs=inputs,
                output_names=["scores"],
                dynamic_shapes={key: {1: "tokens"} for key in inputs},
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise InputError(f"torch cannot export {tuned.backbone.name} to ONNX. Choose another --model.") from error
        ClearMetadataAndDocStringPass()(program.model)  # each node names the source files of this machine
        program.save(floats)
        _quantise(floats, backbone.graph)
        backbone.save()


def _quantise(floats: Path, target: Path) -> None:
    """Products get a scale per 128 numbers. One per text runs half as fast again, but errs three times as much."""
    import_runtime("onnxruntime.quantization").quantize_dynamic(floats, target, ["Gather"])
    blockwise = import_runtime("onnxruntime.quantization.matmul_nbits_quantizer").MatMulNBitsQuantizer
    products = blockwise(str(target), bits=8, block_size=128, is_symmetric=True, accuracy_level=INT8_ARITHMETIC)
    products.process()
    target.write_bytes(products.model.model.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    """Both libraries give advice that is not meant for users, and ONNX Runtime sets up the process's logging."""
    before, placeholder = logging.root.manager.disable, logging.NullHandler()
    logging.root.addHandler(placeholder)  # `basicConfig` leaves a root that has a handler alone
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.removeHandler(placeholder)
