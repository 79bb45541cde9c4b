"""Remove the English articles."""

import re
from dataclasses import dataclass

from tunery_trainables.edits import WORD, edited, substitution
from tunery_trainables.examples import Example
from tunery_trainables.family import Config
from tunery_trainables.transform import Transform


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
