"""The head with which a masked language model guesses hidden words."""

from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

from tunery_trainables.encoders import kernels
from tunery_trainables.encoders.backbone import Backbone


def stage_word_head(model: Any, mask_id: int, backbone: Backbone) -> None:
    """Keep a transformers model's head if it has the usual form: dense, GELU, norm, and the input table again."""
    decoder = model.get_output_embeddings()
    others = {*model.base_model.modules(), decoder}
    parts = [it for it in model.modules() if it not in others and isinstance(it, nn.Linear | nn.LayerNorm)]
    is_tied = decoder is not None and decoder.weight is model.get_input_embeddings().weight
    if is_tied and len(parts) == 2 and {type(part) for part in parts} == {nn.Linear, nn.LayerNorm}:
        dense, norm = sorted(parts, key=lambda part: isinstance(part, nn.LayerNorm))
        weights = dense.state_dict(prefix="dense.") | norm.state_dict(prefix="norm.")
        weights |= {} if decoder.bias is None else {"bias": decoder.bias.detach()}
        backbone.word_head.write_bytes(save(weights, {"mask_id": str(mask_id), "epsilon": str(norm.eps)}))


class WordHead:
    def __init__(self, backbone: Backbone, table: Tensor) -> None:
        with safe_open(backbone.word_head, "pt") as file:
            self.weights = {name: file.get_tensor(name).to(table.device) for name in file.keys()}  # noqa: SIM118
            self.mask_id, self.epsilon = int(file.metadata()["mask_id"]), float(file.metadata()["epsilon"])
        self.table, self.bias = table, self.weights.get("bias", table.new_zeros(len(table)))

    def __call__(self, hidden: Tensor) -> Tensor:
        """For each vector, the log-probability of every token."""
        weights = self.weights
        x = F.gelu(F.linear(hidden, weights["dense.weight"], weights.get("dense.bias"))).float()
        x = F.layer_norm(x, x.shape[1:], weights["norm.weight"], weights.get("norm.bias"), self.epsilon)
        with torch.autocast(x.device.type, enabled=False):  # casting the table would cost more than the product
            return kernels.linear(x, self.table, self.bias).log_softmax(dim=1)
