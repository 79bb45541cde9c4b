"""A classifier as transformers' own sequence classifier, with the same scores.

transformers reads the first token, through two linear layers with an activation between them. tunery's head is one
linear layer, and may read the mean of all tokens. So the weights are set to make the one compute the other.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification
from transformers.utils import logging

from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.config import Pooling
from tunery_trainables.encoders.conversion import to_transformers
from tunery_trainables.encoders.layouts import LAYOUTS, ROBERTA_TYPES
from tunery_trainables.errors import InputError

# The head's two layers, and the slope of f(x) - f(-x) for the activation f: ReLU and GELU give x, and tanh about 2x.
HEADS = {
    "bert": ("bert.pooler.dense", "classifier", 2),
    "distilbert": ("pre_classifier", "classifier", 1),
    "electra": ("classifier.dense", "classifier.out_proj", 1),
} | dict.fromkeys((*ROBERTA_TYPES, "mpnet"), ("classifier.dense", "classifier.out_proj", 2))
SMALL = 1e-3  # where tanh and a layer norm are linear, to six digits
LARGE = 1e8  # against which a residual connection is lost, to five digits


@torch.no_grad()
def with_standard_head(
    tuned: Encoder, pooling: Pooling, weight: np.ndarray, bias: np.ndarray, labels: Sequence[str]
) -> Any:
    logging.disable_progress_bar()
    encoder = to_transformers(tuned)
    config, outputs = copy.deepcopy(encoder.config), len(labels)
    if 2 * outputs + 2 > config.hidden_size:
        raise InputError(f"This encoder's standard head has room for {config.hidden_size // 2 - 1} classes at most.")
    config.id2label, config.label2id = dict(enumerate(labels)), {label: n for n, label in enumerate(labels)}
    config.num_hidden_layers += pooling != "cls"
    with torch.random.fork_rng(devices=[]):
        model = AutoModelForSequenceClassification.from_config(config).eval()
    model.base_model.load_state_dict(encoder.state_dict(), strict=False)

    scores = torch.tensor(weight, dtype=torch.float32)
    if pooling != "cls":
        scores = _average_in_last_layer(model, scores)
    first, second, slope = HEADS[config.model_type]
    identity = torch.eye(outputs)
    _fill(model.get_submodule(first), torch.cat([scores, -scores]) * SMALL)
    _fill(model.get_submodule(second), torch.cat([identity, -identity], dim=1) / (slope * SMALL), torch.tensor(bias))
    return model


def _average_in_last_layer(model: Any, scores: Tensor) -> Tensor:
    """Make the added layer write the mean token's scores into the first token. Returns the matrix that reads them."""
    config, layout = model.config, LAYOUTS[model.config.model_type]
    prefix = layout["prefix"].format(config.num_hidden_layers - 1)

    def parts(*names: str) -> list[Any]:
        return [model.base_model.get_submodule(prefix + each) for name in names for each in layout[name].split()]

    query, key, value, attention_out, up, down = parts("qkv", "attention_out", "up", "down")
    for module in (query, key, up, down):  # with no query, attention is an even mean
        _fill(module, torch.zeros(0, 0))
    if config.model_type == "mpnet":  # its bias by distance is lost in rounding, beside an equal and huge score
        query.bias.fill_(LARGE**0.5 * 100)
        key.bias.fill_(LARGE**0.5 * 100)
    _fill(value, scores)
    # Two large constants fix what the layer norms divide by, and each score goes beside them with both signs.
    width, identity = config.hidden_size, torch.eye(len(scores))
    constants = torch.tensor([1.0, -1.0]) * (width / 2) ** 0.5
    signed = torch.cat([torch.zeros(2, len(scores)), identity, -identity])
    _fill(attention_out, signed * SMALL * LARGE, constants * LARGE)
    return torch.nn.functional.pad(signed.T / (2 * SMALL), (0, width - len(signed)))


def _fill(linear: Any, weight: Tensor, bias: Tensor | None = None) -> None:
    """Set a linear layer's upper left corner, and zero the rest."""
    linear.weight.zero_()[: weight.shape[0], : weight.shape[1]] = weight
    linear.bias.zero_()
    if bias is not None:
        linear.bias[: len(bias)] = bias
