"""Remove the English articles."""

import re
from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import WORD, edited, substitution


def _unless_article(word: re.Match[str]) -> str:
    return "" if word[0].lower() in ("a", "an", "the") else word[0]


@dataclass(frozen=True, kw_only=True)
class ArticlesConfig(Config):
    remove_articles: bool = False


class Articles(Transform):
    Config = ArticlesConfig
    order = 23

    def rewrite(self, example: Example) -> Example:
        return edited(example, substitution(WORD, _unless_article))


TRANSFORM = Articles
