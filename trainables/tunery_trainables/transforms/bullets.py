"""Remove bullets and list numbers."""

import re
from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import edited, substitution

# A list number opens a line or follows the end of a sentence, so "I am 25. You are not." keeps its number.
MARKER = re.compile(r"(?:^[ \t]*(?:[-*+–]|\(?\d{1,2}[.)])|(?<=[.!?:)]\s)\d{1,2}[.)])(?=\s|$)|[•◦▪‣]", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class BulletsConfig(Config):
    remove_bullets: bool = False


class Bullets(Transform):
    Config = BulletsConfig
    order = 20

    def rewrite(self, example: Example) -> Example:
        return edited(example, substitution(MARKER))


TRANSFORM = Bullets
