"""Finding marked words in a text, or putting them into its blanks."""

import re
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
NOT_FOUND: Span = (0, 0)

_BLANK = re.compile(r"_{3,}")
_WORD = re.compile(r"\w+")
_ENDINGS = ("s", "es", "d", "ed", "ing", "r", "er", "st", "est", "ly", "n", "en")
_IRREGULAR = {
    base: forms
    for base, *forms in (
        entry.split("/")
        for entry in """
        arise/arose bad/worse/worst be/am/is/are/was/were/been bear/bore/born become/became begin/began/begun
        bend/bent bind/bound bite/bit blow/blew break/broke/broken bring/brought build/built buy/bought
        catch/caught child/children choose/chose/chosen come/came deal/dealt die/dying dig/dug do/did/done
        draw/drew drink/drank/drunk drive/drove eat/ate fall/fell far/further/farther feed/fed feel/felt
        fight/fought find/found flee/fled fly/flew/flown foot/feet forbid/forbade forget/forgot/forgotten
        freeze/froze/frozen get/got/gotten give/gave go/went/gone good/better/best grow/grew half/halves
        hang/hung have/has/had hide/hid/hidden hold/held keep/kept know/knew lay/laid lead/led leave/left
        lend/lent lie/lay/lain/lying life/lives light/lit little/less/least lose/lost make/made man/men
        many/more/most mean/meant meet/met mouse/mice much/more/most pay/paid person/people ride/rode/ridden
        ring/rang/rung rise/rose run/ran say/said see/saw seek/sought sell/sold send/sent shake/shook
        shoot/shot shrink/shrank/shrunk sing/sang/sung sink/sank/sunk sit/sat sleep/slept slide/slid
        speak/spoke/spoken spend/spent stand/stood steal/stole/stolen stick/stuck strike/struck swim/swam
        take/took teach/taught tear/tore/torn tell/told think/thought throw/threw tooth/teeth wake/woke
        wear/wore/worn well/better/best wife/wives win/won withdraw/withdrew woman/women write/wrote/written
        """.split()  # noqa: SIM905
    )
}


def mark(text: str, phrases: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """Fill the text's blanks with the first phrases, and find the others in it."""
    spans: list[Span] = []
    for phrase in phrases:
        if blank := _BLANK.search(text, spans[-1][1] if spans else 0):
            text = text[: blank.start()] + phrase + text[blank.end() :]
            spans.append((blank.start(), blank.start() + len(phrase)))
    for phrase in phrases[len(spans) :]:
        spans.append(next((span for span in _occurrences(phrase, text) if span not in spans), NOT_FOUND))
    return text, tuple(span if span[0] < span[1] else NOT_FOUND for span in spans)


def _occurrences(phrase: str, text: str) -> Iterable[Span]:
    """Where a phrase stands in a text: as written, then inflected, then in a script without spaces."""
    wanted = _WORD.findall(phrase.casefold())
    words = list(_WORD.finditer(text))
    for forms in ([{word} for word in wanted], [_inflections(word) for word in wanted]):
        for first in range(len(words) - len(wanted) + 1 if wanted else 0):
            run = words[first : first + len(wanted)]
            if all(word[0].casefold() in allowed for word, allowed in zip(run, forms, strict=True)):
                yield run[0].start(), run[-1].end()
    if phrase and not re.search("[A-Za-z0-9]", phrase):
        yield from (match.span() for match in re.finditer(re.escape(phrase), text))


def _inflections(word: str) -> set[str]:
    """The English forms of a base word, with some that no one writes."""
    forms = {word, *_IRREGULAR.get(word, ())}
    for ending in _ENDINGS:
        if ending[0] in "ei":
            forms |= {word + ending, word + word[-1] + ending, word.removesuffix("e") + ending}
        elif ending in ("s", "ly") or word.endswith(("e", "w")):
            forms.add(word + ending)
        if word.endswith("y"):
            forms.add(word[:-1] + "i" + ending)
    return forms
