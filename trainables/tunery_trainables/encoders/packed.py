"""BERT-like encoders run on real tokens only. Padding exists just inside attention."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from tunery_trainables.encoders import kernels
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.base import Encoder, TunedEmbedding
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.fixed_vectors import FixedPart
from tunery_trainables.encoders.layouts import LAYOUTS, ROBERTA_TYPES, TABLES, activation_name

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "relu": F.relu,
}


class Affine(nn.Module):
    """The weight and bias of one checkpoint module, or of several stacked."""

    def __init__(self, weights: dict[str, Tensor], *names: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.cat([weights[f"{name}.weight"] for name in names]))
        self.bias = nn.Parameter(torch.cat([weights[f"{name}.bias"] for name in names]))

    def forward(self, x: Tensor) -> Tensor:
        return kernels.linear(x, self.weight, self.bias)

    def normalise(self, x: Tensor, epsilon: float) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, epsilon)


def _load_layer(weights: dict[str, Tensor], layout: dict[str, str], number: int) -> nn.ModuleDict:
    prefix = layout["prefix"].format(number)
    parts = {part: [prefix + name for name in names.split()] for part, names in layout.items() if part != "prefix"}
    return nn.ModuleDict({part: Affine(weights, *names) for part, names in parts.items()})


def _by_distance(buckets: Tensor | None, longest: int) -> Tensor | None:
    """MPNet's bias on attention, (heads, queries, keys). It has 16 buckets a side, which widen from 8 to 128 tokens."""
    if buckets is None:
        return None
    ahead = torch.arange(longest) - torch.arange(longest)[:, None]
    far = 8 + (torch.log(ahead.abs() / 8) / math.log(16) * 8).clamp(0, 7).long()
    return buckets[torch.where(ahead.abs() < 8, ahead.abs(), far) + 16 * (ahead > 0)].permute(2, 0, 1)


class PackedEncoder(Encoder):
    distance_bias: Tensor | None

    def __init__(self, backbone: Backbone, dropout: float = 0.0) -> None:
        super().__init__(backbone)
        config, weights = backbone.config(), load_file(backbone.folder / "model.safetensors")
        self.dropout = dropout
        self.heads = config.get("num_attention_heads") or config["n_heads"]
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        self.activation = ACTIVATIONS[activation_name(config)]
        self.first_position = backbone.pad_id + 1 if config["model_type"] in (*ROBERTA_TYPES, "mpnet") else 0
        buckets = weights.get("encoder.relative_attention_bias.weight")
        self.register_buffer("distance_bias", _by_distance(buckets, backbone.max_length), persistent=False)

        tables = {name: weights.get(f"embeddings.{name}_embeddings.weight") for name in TABLES}
        self.tables = nn.ModuleDict({k: nn.Embedding.from_pretrained(v) for k, v in tables.items() if v is not None})
        self.norm = Affine(weights, "embeddings.LayerNorm")
        narrow = "embeddings_project.weight" in weights  # small ELECTRA models
        self.widen = Affine(weights, "embeddings_project") if narrow else nn.Identity()
        self.layers: Any = nn.ModuleList(
            _load_layer(weights, LAYOUTS[config["model_type"]], number) for number in range(backbone.depth)
        )
        self.requires_grad_(False)

    def unfreeze(self, frozen_layers: int, vocabulary: np.ndarray | None = None) -> None:
        self.fixed_layers = frozen_layers
        if frozen_layers:
            self.layers[frozen_layers:].requires_grad_(True)
        else:
            self.requires_grad_(True)
            words: Any = self.tables["word"].requires_grad_(False)
            if vocabulary is not None:
                self.tables["word"] = TunedEmbedding(words, vocabulary)

    def word_table(self) -> Any:
        return self.tables["word"].weight

    def fixed_part(self) -> FixedPart | None:
        layers = self.fixed_layers
        return FixedPart(self.backbone, layers, partial(self.forward, layers=layers)) if layers else None

    def forward(self, batch: Batch, layers: int | None = None) -> Tensor:
        return self._up_to(layers, batch)[: len(batch.ids)]

    def summary(self, batch: Batch) -> Tensor:
        if self.fixed_layers == len(self.layers):
            return super().summary(batch)
        return self._layer(self.layers[-1], self._up_to(-1, batch), batch, batch.token(self.backbone.summary_token))

    def _up_to(self, end: int | None, batch: Batch) -> Tensor:
        x, start = (self._embed(batch), 0) if batch.fixed is None else (batch.fixed, self.fixed_layers)
        x = kernels.with_filler(x)
        for layer in list(self.layers)[start:end]:
            x = self._layer(layer, x, batch)
        return x

    def _embed(self, batch: Batch) -> Tensor:
        x = self.tables["word"](batch.ids) + self.tables["position"](batch.positions + self.first_position)
        if "token_type" in self.tables:
            x = x + self.tables["token_type"](batch.types)
        return self.widen(self._drop(self.norm.normalise(x, self.epsilon)))

    def _layer(self, layer: Any, x: Tensor, batch: Batch, only: Tensor | None = None) -> Tensor:
        """One transformer layer. With `only`, all that follows attention is done for one token a sequence."""
        context = self._attend(layer.qkv(x), batch, only)
        if only is None:
            context = batch.pack(context, filler=len(x) - len(batch.ids))
        else:
            context, x = context[:, 0], x[only]
        x = layer.attention_norm.normalise(x + self._drop(layer.attention_out(context)), self.epsilon)
        return layer.norm.normalise(x + self._drop(layer.down(self.activation(layer.up(x)))), self.epsilon)

    def _attend(self, qkv: Tensor, batch: Batch, only: Tensor | None) -> Tensor:
        qkv = qkv.unflatten(1, (3, self.heads, -1))
        query, key, value = (part.transpose(1, 2) for part in batch.pad(qkv).unbind(2))
        if only is not None:
            query = qkv[only, 0, :, None]
        bias = None if self.distance_bias is None else self.distance_bias[:, : query.shape[2], : key.shape[2]]
        return kernels.attention(query, key, value, batch.real, bias).transpose(1, 2).flatten(2)

    def _drop(self, x: Tensor) -> Tensor:
        """Frozen layers drop nothing, so that their output can be kept."""
        return kernels.dropout(x, self.dropout) if self.training and self.dropout and x.requires_grad else x
