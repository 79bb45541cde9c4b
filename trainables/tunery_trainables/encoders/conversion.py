"""A fine-tuned encoder as a plain transformers model, for tools that expect one."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tunery_trainables.encoders.base import Encoder, TunedEmbedding
from tunery_trainables.encoders.layouts import LAYOUTS
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.encoders.padded import load_transformer


@torch.no_grad()
def to_transformers(encoder: Encoder) -> Any:
    """A copy with the tuned weights, on the CPU. Its attention is eager, so it can return its attention maps."""
    model = load_transformer(encoder.backbone, attn_implementation="eager")
    named = _packed_modules(encoder) if isinstance(encoder, PackedEncoder) else _padded_modules(encoder)
    for names, module in named:
        for kind, tensor in _tensors(module).items():
            for name, part in zip(names, tensor.chunk(len(names)), strict=True):
                model.get_submodule(name).get_parameter(kind).copy_(part)
    return model


def _packed_modules(encoder: PackedEncoder) -> Iterator[tuple[list[str], nn.Module]]:
    """Each module, with the names of the modules that are stacked in it."""
    yield from (([f"embeddings.{name}_embeddings"], table) for name, table in encoder.tables.items())
    yield ["embeddings.LayerNorm"], encoder.norm
    yield ["embeddings_project"], encoder.widen
    layout = LAYOUTS[encoder.backbone.config()["model_type"]]
    for number, layer in enumerate(encoder.layers):
        for part, module in layer.items():
            yield [layout["prefix"].format(number) + name for name in layout[part].split()], module


def _padded_modules(encoder: Any) -> Iterator[tuple[list[str], nn.Module]]:
    modules = dict(encoder.model.named_modules())
    for name, module in modules.items():
        if not isinstance(modules[name.rpartition(".")[0]], TunedEmbedding):
            yield [name], module


def _tensors(module: nn.Module) -> dict[str, Tensor]:
    if isinstance(module, TunedEmbedding):
        return {"weight": module(torch.arange(len(module.slots), device=module.slots.device))}
    return dict(module.named_parameters(recurse=False))
