"""Remove the words of scikit-learn's English stop list."""

from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import WORD, edited, substitution


@dataclass(frozen=True, kw_only=True)
class StopWordsConfig(Config):
    remove_stop_words: bool = False


class StopWords(Transform):
    Config = StopWordsConfig
    order = 24

    def rewrite(self, example: Example) -> Example:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        return edited(
            example, substitution(WORD, lambda word: "" if word[0].lower() in ENGLISH_STOP_WORDS else word[0])
        )


TRANSFORM = StopWords
