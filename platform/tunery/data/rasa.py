"""Rasa's NLU data, as YAML and as the JSON of its earlier versions."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML, YAMLError

from tunery.data.annotations.nested import members, objects
from tunery.data.files import check_size, detect_encoding, open_file
from tunery.data.header import chunked, lone_name
from tunery.data.settings import ReadOptions
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import find_column

_NLU_KEY = re.compile(r"""^["']?nlu["']?\s*:""", re.I | re.M)
_HEAD = 2**20
# [Berlin](city), [Berlin]{"entity": "city"}, or a list of the latter
_ENTITY = re.compile(r"\[([^][]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^][]+\}\s*\])")


def is_rasa(path: Path) -> bool:
    """Whether a YAML file has the key `nlu`, which no sweep file has."""
    if not path.is_file():  # a pipe can be read only once
        return False
    try:
        with path.open(encoding=detect_encoding(path), errors="replace") as file:
            return bool(_NLU_KEY.search(file.read(_HEAD)))
    except OSError:
        return False


def read_rasa(path: Path, options: ReadOptions, expect: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
    check_size(path)
    with open_file(path, encoding=options.encoding) as file:
        try:
            document = YAML(typ="base", pure=True).load(file.read())  # every value as text, also `yes` and 007
        except (YAMLError, TypeError) as error:
            mark = getattr(error, "problem_mark", None)
            raise InputError(f"{f'Line {mark.line + 1}' if mark else 'It'} is not valid YAML. Mend it.") from None
    intents = [it for it in objects(members(document).get("nlu")) if isinstance(it.get("intent"), str)]
    if not intents:
        raise InputError("It lists no intent under `nlu`. Of YAML files, only Rasa's NLU data holds rows.")
    rows = ([_ENTITY.sub(r"\1", text), it["intent"]] for it in intents for text in _examples(it.get("examples")))
    return chunked(rows, _names(expect), size)


def _examples(examples: object) -> Iterator[str]:
    """A block with a dash before each example, or a list of examples with metadata."""
    if isinstance(examples, str):
        lines = map(str.strip, examples.split("\n"))
        yield from (line[1:].strip() for line in lines if line.startswith("-"))
    elif isinstance(examples, list):
        texts = (members(example).get("text", example) for example in examples)
        yield from (text.strip() for text in texts if isinstance(text, str))


def json_records(document: object, expect: Sequence[str]) -> list[dict[str, Any]]:
    """The examples of a document in Rasa's form. Any other has none."""
    examples = objects(members(members(document).get("rasa_nlu_data")).get("common_examples"))
    text, label = _names(expect)
    return [{text: it.get("text"), label: it.get("intent")} for it in examples]


def _names(expect: Sequence[str]) -> list[str]:
    return [lone_name(expect), "intent" if find_column("intent", set(expect)) else "label"]
