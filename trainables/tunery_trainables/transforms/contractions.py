"""Write English contractions out."""

from dataclasses import dataclass

from tunery_trainables.bases.transform import Transform
from tunery_trainables.config import Config
from tunery_trainables.examples import Example
from tunery_trainables.inputs.edits import WORD, edited, substitution

IRREGULAR = {"won't": "will not", "can't": "can not", "shan't": "shall not", "ain't": "is not", "let's": "let us"}
ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am", "'s": "is"}
NEVER_POSSESSIVE = {"he", "she", "it", "that", "there", "here", "what", "who", "where", "when", "why", "how"}


def _expanded(word: str) -> str:
    plain = word.lower().replace("’", "'")
    if plain in IRREGULAR:
        return word[0] + IRREGULAR[plain][1:]
    for ending, full in ENDINGS.items():
        stem = word[: -len(ending)]
        if stem and plain.endswith(ending) and (ending != "'s" or stem.lower() in NEVER_POSSESSIVE):
            return f"{_expanded(stem)} {full}"
    return word


@dataclass(frozen=True, kw_only=True)
class ContractionsConfig(Config):
    expand_contractions: bool = False


class Contractions(Transform):
    Config = ContractionsConfig
    order = 21

    def rewrite(self, example: Example) -> Example:
        return edited(example, substitution(WORD, lambda word: _expanded(word[0])))


TRANSFORM = Contractions
