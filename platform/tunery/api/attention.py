"""A page that shows where a fine-tuned member attends in one row, drawn by BertViz."""

import json
import re
from collections.abc import Sequence
from html import escape
from typing import Any

import torch
from tokenizers import Tokenizer

from tunery.api.models import finetuned_member
from tunery.common.errors import InputError
from tunery_trainables.bases.transform import unwrap
from tunery_trainables.encoders.conversion import to_transformers
from tunery_trainables.examples import Example
from tunery_trainables.inputs.spans import NOT_FOUND, mark
from tunery_trainables.model import Model
from tunery_trainables.plugins import require_package

LONGEST_VIEW = 128  # tokens; the page holds a number for each layer, head and pair of tokens


def attention_page(
    model: Model, text: str, pair: str | None = None, spans: Sequence[str] = (), member: int | None = None
) -> str:
    """`member` counts from one. Of a multiple choice, the last text given is one option."""
    require_package("bertviz", "The attention view")
    from bertviz import head_view

    words, maps = attention_maps(model.members[finetuned_member(model, member)][0], _example(model, text, pair, spans))
    # BertViz pastes its tokens into a script unescaped, so it gets stand-ins, which are replaced safely.
    view = head_view(maps, [f"token:{n}" for n in range(len(words))], html_action="return").data
    view = re.sub(r'"token:(\d+)"', lambda it: json.dumps(words[int(it[1])]).replace("<", r"\u003c"), view)
    row = "".join(f"<p>{escape(segment)}</p>" for segment in (text, pair) if segment)
    return f'<!doctype html>\n<meta charset="utf-8">\n<title>Attention</title>\n{row}\n{view}'


def attention_maps(fitted: Any, example: Example) -> tuple[list[str], list[torch.Tensor]]:
    """The tokens that the model sees after its transforms, and for each layer (1, heads, tokens, tokens)."""
    transforms, fitted = unwrap(fitted)
    for transform in transforms:
        (example,) = transform.rewrite_all([example])
    tokens, backbone = fitted.tokens([example]), fitted.backbone
    if len(tokens.ids) > LONGEST_VIEW:
        raise InputError(f"The row has {len(tokens.ids)} tokens, and the view takes {LONGEST_VIEW}. Shorten it.")
    inputs = {"input_ids": tokens.ids} | ({"token_type_ids": tokens.types} if backbone.uses_types else {})
    with torch.no_grad():
        batch = {name: torch.tensor(values).long()[None] for name, values in inputs.items()}
        maps = to_transformers(fitted.network.encoder)(**batch, output_attentions=True).attentions
    tokenizer = Tokenizer.from_file(str(backbone.folder / "tokenizer.json"))
    return [tokenizer.decode([token], skip_special_tokens=False).strip() for token in tokens.ids], list(maps)


def _example(model: Model, text: str, pair: str | None, phrases: Sequence[str]) -> Example:
    columns = model.columns
    reads_two = bool(columns.pair or (columns.text and columns.options))
    if reads_two != (pair is not None):
        raise InputError(f"This model reads {'two texts. Give' if reads_two else 'one text. Leave out'} --pair.")
    if len(phrases) != len(columns.spans):
        raise InputError(f"This model reads {len(columns.spans)} marked span(s). Give a --span for each.")
    text, spans = mark(text, phrases)
    if NOT_FOUND in spans:
        raise InputError(f"The text has neither {phrases[spans.index(NOT_FOUND)]!r} nor a blank. Check --span.")
    return Example("1", (text,) if pair is None else (text, pair), spans=spans)
