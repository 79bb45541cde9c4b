"""The text on MLflow's pages, in Markdown."""

import re
from typing import Any

from tunery.data.wording import counted
from tunery.report.verdict import advice, verdict

LONGEST = 5000  # characters, which every server allows a tag
LONGEST_WARNING = 400


def link(text: str, page: str) -> str:
    return f"[{plain(text)}]({page})"


def plain(text: str) -> str:
    """Users' names and cells must not become markup, least of all an image that is fetched."""
    return re.sub(r"([\\`*_\[\]!#|~])", r"\\\1", " ".join(text.split())).replace("&", "&amp;").replace("<", "&lt;")


def result(outcome: dict[str, Any]) -> list[str]:
    """Paragraphs on a task of a run's summary."""
    headline, *others = map(plain, verdict(outcome))
    paragraphs = [" ".join([f"**{headline}**", *others])]
    if lines := advice(outcome):
        paragraphs += [plain(lines[0]), *(f"    {' '.join(command.splitlines())}" for command in lines[1:])]
    return paragraphs


def members(outcome: dict[str, Any]) -> str:
    kinds = [f"{it['family']} {(it['model'] or '').rpartition('/')[2]}".strip() for it in outcome["members"]]
    listed = [f"trial {it['trial']} ({kind})" for it, kind in zip(outcome["members"], kinds, strict=True)]
    return plain(f"Members ({outcome['method']}): {', '.join(listed)}.")


def warnings(lines: list[str], with_text: bool) -> list[str]:
    if not lines:
        return []
    if not with_text:
        return [f"The run gave {counted(len(lines), 'warning')}. They may quote rows, so see its folder's report."]
    return ["Warnings:", "\n".join(f"- {plain(line[:LONGEST_WARNING])}" for line in lines)]


def joined(paragraphs: list[str]) -> str:
    text = "\n\n".join(filter(None, paragraphs))
    return text if len(text) <= LONGEST else text[: LONGEST - 3].rpartition("\n")[0] + "\n\n…"
