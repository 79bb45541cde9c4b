"""Give a model the part-of-speech tags or the dependencies of its texts, from a spaCy pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tunery_trainables.bases.transform import Transform
from tunery_trainables.caching import shared
from tunery_trainables.config import Config, Workload
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.family import State
from tunery_trainables.inputs.edits import Edit, edited
from tunery_trainables.plugins import require_package
from tunery_trainables.preconditions import Given

ATTRIBUTES = {"pos": ("pos_",), "dependencies": ("dep_",), "both": ("pos_", "dep_")}
STORED = ("syntax.config", "syntax.pipeline")
LONGEST_TEXT = 20_000  # characters that are parsed
Pipeline = tuple[bytes, ...]  # spaCy's own serialised form, which holds no pickle: its config and its weights


@dataclass(frozen=True, kw_only=True)
class SyntaxConfig(Config):
    syntax: Literal["none", "pos", "dependencies", "both"] = "none"
    syntax_alone: bool = False  # the tags replace the words, instead of following them
    spacy_pipeline: str = "en_core_web_sm"


class Syntax(Transform):
    """The pipeline is stored with the weights, so a served model tags exactly as it did in training."""

    Config = SyntaxConfig
    order = 40

    @classmethod
    def check(cls, config: SyntaxConfig, given: Given) -> None:
        texts = tuple(text for row in given.train[:5] for text in (*row.segments, *row.options))
        tags = _tags(_installed(config.spacy_pipeline), config.syntax, texts)
        if any(len(tag.text.split()) < len(ATTRIBUTES[config.syntax]) for text in texts for tag in tags[text]):
            raise InputError(
                f"The pipeline {config.spacy_pipeline} lacks the tags of `syntax: {config.syntax}`. "
                "Name one with a tagger and a parser as spacy_pipeline."
            )

    @classmethod
    def requirements(cls, config: SyntaxConfig) -> list[str]:
        return ["spacy"]

    @classmethod
    def resize(cls, config: SyntaxConfig, workload: Workload) -> Workload:
        tag_tokens = 2 * len(ATTRIBUTES[config.syntax])  # most tags are no word of a tokenizer
        return workload._replace(tokens=workload.tokens * (tag_tokens + (not config.syntax_alone)))

    @cached_property
    def pipeline(self) -> Pipeline:
        return _installed(self.config.spacy_pipeline)

    def rewrite_all(self, examples: Sequence[Example]) -> list[Example]:
        examples = [example._replace(context=("", "")) for example in examples]  # by now it is in the text, or off
        texts = dict.fromkeys(text for row in examples for text in ("", *row.segments, *row.options))
        tags = _tags(self.pipeline, self.config.syntax, tuple(texts))

        def editor(text: str) -> list[Edit]:
            if not self.config.syntax_alone:
                return [Edit(len(text), len(text), "".join(f" {tag.text}" for tag in tags[text]))]
            gaps = [Edit(end, end, " ") for _, end, _ in tags[text]]  # words such as "it's" have none between them
            return sorted([*tags[text], *gaps, Edit(min(len(text), LONGEST_TEXT), len(text), "")])

        return [edited(example, editor) for example in examples]

    def state(self) -> State:
        stored = zip(STORED, self.pipeline, strict=True)
        return self.inner.state() | {name: np.frombuffer(part, np.uint8) for name, part in stored}

    def restore(self, state: State) -> None:
        self.pipeline = tuple(state[name].tobytes() for name in STORED)
        self.inner.restore({name: array for name, array in state.items() if name not in STORED})


def _spacy() -> Any:
    require_package("spacy", "syntax")
    import spacy

    return spacy


@lru_cache(maxsize=2)
def _installed(name: str) -> Pipeline:
    spacy = _spacy()
    # A relative folder would be lost on a worker, whose working directory differs.
    if not (find_spec(name) if name.isidentifier() else Path(name).is_absolute() and Path(name, "config.cfg").exists()):
        raise InputError(
            f"There is no spaCy pipeline {name!r}. Install one with `python -m spacy download en_core_web_sm`, "
            "or give a pipeline folder's absolute path as spacy_pipeline."
        )
    nlp = spacy.load(name, exclude=["ner", "lemmatizer", "senter"])
    return nlp.config.to_bytes(), nlp.to_bytes()


@lru_cache(maxsize=2)
def _loaded(pipeline: Pipeline) -> Any:
    util = _spacy().util
    config = util.load_config_from_str(pipeline[0].decode())
    return util.get_lang_class(config["nlp"]["lang"]).from_config(config).from_bytes(pipeline[1])


@shared(8)  # parsing costs more than many a trial
def _tags(pipeline: Pipeline, kind: str, texts: tuple[str, ...]) -> dict[str, list[Edit]]:
    """For each text, the place and the tags of each word."""

    def tagged(word: Any) -> Edit:
        return Edit(word.idx, word.idx + len(word), " ".join(getattr(word, it) for it in ATTRIBUTES[kind]).lower())

    parsed = zip(texts, _loaded(pipeline).pipe(text[:LONGEST_TEXT] for text in texts), strict=True)
    return {text: [tagged(word) for word in words if not word.is_space] for text, words in parsed}


TRANSFORM = Syntax
