"""Remove punctuation, in any script."""

import re
import unicodedata
from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import edited, substitution

SIGN = re.compile(r"(?P<apostrophe>(?<=\w)['’](?=\w))|(?P<numeric>(?<=\d)[.,:](?=\d))|[^\w\s]|_")


def _replacement(sign: re.Match[str]) -> str:
    """A space, so that two words are not joined. Symbols, accents and the marks inside a number stay."""
    if sign["numeric"] or not unicodedata.category(sign[0]).startswith("P"):
        return sign[0]
    return "" if sign["apostrophe"] else " "


@dataclass(frozen=True, kw_only=True)
class PunctuationConfig(Config):
    remove_punctuation: bool = False


class Punctuation(Transform):
    Config = PunctuationConfig
    order = 25

    def rewrite(self, example: Example) -> Example:
        return edited(example, substitution(SIGN, _replacement))


TRANSFORM = Punctuation
