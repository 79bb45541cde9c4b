"""Replace each word by its dictionary form, with simplemma."""

from collections.abc import Sequence
from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import WORD, edited, substitution
from tunery_trainables.plugins import require_package
from tunery_trainables.preconditions import Given


@dataclass(frozen=True, kw_only=True)
class LemmasConfig(Config):
    lemmatise: bool = False
    lemma_language: str = "en"


def _lemma(word: str, language: str) -> str:
    from simplemma import lemmatize

    try:
        return lemmatize(word, lang=language)
    except ValueError:
        raise InputError(f"There are no lemmas for {language!r}. Give a lemma_language such as en or de.") from None


class Lemmas(Transform):
    Config = LemmasConfig
    order = 22

    @classmethod
    def check(cls, config: LemmasConfig, given: Given) -> None:
        require_package("simplemma", "lemmatise")
        _lemma("word", config.lemma_language)

    @classmethod
    def requirements(cls, config: LemmasConfig) -> list[str]:
        return ["simplemma"]

    def rewrite_all(self, examples: Sequence[Example]) -> list[Example]:
        require_package("simplemma", "lemmatise")  # a model may be loaded where it was not trained
        editor = substitution(WORD, lambda word: _lemma(word[0], self.config.lemma_language))
        return [edited(example, editor) for example in examples]


TRANSFORM = Lemmas
