"""The checkpoints that the packed encoder can read, and the names of their parts."""

from typing import Any

BERT_LAYER = {
    "prefix": "encoder.layer.{}.",
    "qkv": "attention.self.query attention.self.key attention.self.value",
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm": "output.LayerNorm",
}
DISTILBERT_LAYER = {
    "prefix": "transformer.layer.{}.",
    "qkv": "attention.q_lin attention.k_lin attention.v_lin",
    "attention_out": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "norm": "output_layer_norm",
}
MPNET_LAYER = BERT_LAYER | {
    "qkv": "attention.attn.q attention.attn.k attention.attn.v",
    "attention_out": "attention.attn.o",
    "attention_norm": "attention.LayerNorm",
}
TABLES = ("word", "position", "token_type")
ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
LAYOUTS = {"distilbert": DISTILBERT_LAYER, "mpnet": MPNET_LAYER}
LAYOUTS |= dict.fromkeys(("bert", "electra", *ROBERTA_TYPES), BERT_LAYER)
PACKED_SINCE = {"mpnet": 2}  # states of an earlier format have the names of the padded encoder's weights


def can_pack(config: dict[str, Any]) -> bool:
    return (
        config["model_type"] in LAYOUTS
        and activation_name(config) in ("gelu", "gelu_new", "relu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def activation_name(config: dict[str, Any]) -> str:
    return config.get("hidden_act") or config["activation"]
