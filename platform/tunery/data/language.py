"""A cheap judgement of whether texts are English."""

import re
from collections.abc import Iterable

UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"  # Thai, kana and Han, which put no space between words
_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the and of to that it for you with this have not are be but they from what my your can how at he
        she we his her were been has would there their will does when where why which about please is""",
    )
)
# Frequent in German, Dutch, the Nordic, Romance and Slavic languages, Turkish or Indonesian; rare in English.
_FOREIGN = frozenset(
    re.findall(
        r"\w+",
        """der das und ist nicht ich ein eine mit für auf mein meine sehr wie het een niet ik van voor mijn
        och att är jag inte og ikke jeg det le les des est pas une je pour vous avec mon très ne el los las
        que por una para es muy mi del não uma meu muito il che di sono della nie się jest na se bir ve bu
        için çok yang dan tidak saya ini de la un en ja ei""",
    )
)


def is_english(texts: Iterable[str]) -> bool:
    """Keywords without any telling word pass as English. A mix with a fifth in other languages does not."""
    words = [word for text in texts for word in re.findall(r"[^\W\d_]+", text[:1000].casefold())]
    english = sum(word in _ENGLISH for word in words)
    foreign = sum(word in _FOREIGN for word in words)
    letters = sum(map(len, words))
    accented = sum(len(word) for word in words if not word.isascii())
    return accented <= (0.15 if english > 0.1 * len(words) else 0.05) * letters and foreign <= max(
        0.2 * english, 0.01 * len(words)
    )
