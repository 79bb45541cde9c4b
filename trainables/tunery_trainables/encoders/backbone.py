"""A pretrained model, copied into a folder of one known form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from tunery_trainables.errors import InputError, naming_damage

FACTS = "backbone.json"
LONGEST_INPUT = 8192  # for models with relative positions, which state no limit


@dataclass(frozen=True)
class Backbone:
    """A pretrained model's folder and facts. With those, workers and servers seldom need transformers."""

    folder: Path
    name: str
    revision: str
    width: int
    depth: int
    weights_per_token: int  # weights that every token is multiplied by: the measure of cost
    max_length: int
    summary_token: int  # the position that has seen the whole input: 0, or -1 for GPT and XLNet
    pad_id: int
    uses_types: bool
    # For one segment and for two: (token id, or None where the next segment goes; token type).
    templates: list[list[tuple[int | None, int]]] = field(compare=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with naming_damage(folder / FACTS):
            return cls(folder, **json.loads((folder / FACTS).read_bytes()))

    def save(self) -> None:
        facts = {key: value for key, value in asdict(self).items() if key != "folder"}
        (self.folder / FACTS).write_text(json.dumps(facts, indent=2))

    def config(self) -> dict[str, Any]:
        with naming_damage(self.folder / "config.json"):
            return json.loads((self.folder / "config.json").read_bytes())

    @property
    def word_head(self) -> Path:
        """Only a masked language model has this file."""
        return self.folder / "word_head.safetensors"

    @property
    def graph(self) -> Path:
        """A model that was exported to ONNX has this file in place of its weights."""
        return self.folder / "model.onnx"


def stage(name: str, revision: str, model: Any, tokenizer: Any, folder: Path) -> None:
    """Write a transformers model and its tokenizer as a backbone folder."""
    if not tokenizer.is_fast:
        raise InputError("its tokenizer has no `tokenizers` form (tokenizer.json)")
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes up when files are missing
        raise InputError("it has no tokenizer files")
    _check_embeddings(model, tokenizer)
    # By default a checkpoint's old names, such as LayerNorm.gamma, would come back.
    model.save_pretrained(folder, save_original_format=False)
    tokenizer.save_pretrained(folder)
    config = model.config
    templates = [_template(tokenizer, segments) for segments in (["a"], ["a", "a"])]
    Backbone(
        folder=folder,
        name=name,
        revision=revision,
        width=config.hidden_size,
        depth=config.num_hidden_layers,
        weights_per_token=12 * config.hidden_size**2 * config.num_hidden_layers,
        max_length=_max_length(model, tokenizer),
        summary_token=0 if tokenizer.cls_token_id is not None and _starts_with_special(templates) else -1,
        pad_id=getattr(config, "pad_token_id", None) or 0,
        uses_types=getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet",
        templates=templates,
    ).save()


def _check_embeddings(model: Any, tokenizer: Any) -> None:
    """A padding token that was added later does no harm, since padding takes the configuration's id."""
    rows = getattr(model.get_input_embeddings(), "num_embeddings", None)
    needed = 1 + max(number for number in tokenizer.get_vocab().values() if number != tokenizer.pad_token_id)
    if rows is not None and needed > rows:
        raise InputError(
            f"its tokenizer has {needed:,} tokens, but it has embeddings for only {rows:,}. "
            "Save it with its own tokenizer, or after `resize_token_embeddings(len(tokenizer))`"
        )


def _starts_with_special(templates: list[list[tuple[int | None, int]]]) -> bool:
    return templates[0][0][0] is not None


def _max_length(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", -1)
    # The RoBERTa layout counts positions from just after the padding id.
    first = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    return int(min(positions - first if positions > 0 else LONGEST_INPUT, tokenizer.model_max_length))


def _template(tokenizer: Any, segments: list[str]) -> list[tuple[int | None, int]]:
    encoding = tokenizer(*segments).encodings[0]
    # GPT tokenizers add nothing, which would leave a pair unseparated and an empty text without a token.
    closing = [] if None in encoding.sequence_ids else [(tokenizer.eos_token_id or tokenizer.unk_token_id, 0)]
    template: list[tuple[int | None, int]] = []
    placed = set()
    for token, kind, segment in zip(encoding.ids, encoding.type_ids, encoding.sequence_ids, strict=True):
        if segment is None:
            template.append((token, kind))
        elif segment not in placed:
            placed.add(segment)
            template += [(None, kind), *closing]
    return template
