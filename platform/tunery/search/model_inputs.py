"""What a pretrained model will make of a task's texts: where it cuts them, and how much it cannot read."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tunery.search.space import own_models, searched_families
from tunery.sweep import Task
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.config import EncoderConfig
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family

MOST_UNKNOWN = 0.3  # of the tokens; text in a model's own language has next to none


def max_lengths(settings: Task, name: str, backbone: Backbone) -> list[int]:
    """Those that the families and recipes give this model, in rising order. Of a range, its ends."""
    users = list(searched_families(settings).items())
    users += [(it.family, {**(it.model_extra or {}), "model": it.model}) for it in settings.recipes]
    shared = settings.shared_parameters().get("max_length", EncoderConfig.max_length)
    lengths = {
        min(length, backbone.max_length)
        for family, own in users
        if get_family(family).pretrained and name in (own_models(own) or [name])
        for length in _numbers(own.get("max_length", shared))
    }
    return sorted(lengths) or [min(EncoderConfig.max_length, backbone.max_length)]


def _numbers(setting: Any) -> list[int]:
    if isinstance(setting, dict):
        return _numbers([setting.get("low"), setting.get("high")])
    values = setting if isinstance(setting, list) else [setting]
    return [value for value in values if type(value) is int and value >= 8]  # the search space refuses the others


def cuts(backbone: Backbone, rows: Sequence[Example], lengths: Sequence[int]) -> str:
    """Such as `12.0% of texts cut at 64, 0.0% at 256`."""
    first, *others = (f"{tokenise(backbone, rows, it).truncated.mean():.1%} at {it}" for it in lengths)
    return ", ".join([first.replace(" at ", " of texts cut at "), *others])


def unreadable(name: str, backbone: Backbone, rows: Sequence[Example], length: int) -> str | None:
    """A warning, if the model's vocabulary lacks much of the texts."""
    ids = tokenise(backbone, rows, length).ids
    counts = np.bincount(ids, minlength=1)
    for template in backbone.templates:
        counts[[token for token, _ in template if token is not None and token < len(counts)]] = 0
    share = counts.max() / max(1, counts.sum())
    # The tokenizer's file may take a second to parse, so it is asked last.
    if share < MOST_UNKNOWN or counts.argmax() != _unknown_id(backbone):
        return None
    return (
        f"{name} reads {share:.0%} of the tokens as [UNK], since its vocabulary lacks them, and cannot tell those "
        "apart. Choose a --model that reads any character, such as roberta-base."
    )


def _unknown_id(backbone: Backbone) -> int | None:
    model = json.loads((backbone.folder / "tokenizer.json").read_bytes())["model"]
    return model["unk_id"] if "unk_id" in model else model["vocab"].get(model.get("unk_token"))
