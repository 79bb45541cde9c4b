"""GloVe, word2vec and fastText files, as a backbone folder: a word-level tokenizer and a table."""

import gzip
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors.numpy import save
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tunery_trainables.encoders.backbone import LONGEST_INPUT, Backbone
from tunery_trainables.errors import InputError

MODEL_TYPE = "word_vectors"
SUFFIXES = (".txt", ".vec", ".bin", ".gz")
MOST_WORDS = 400_000  # the files list the commonest first; at 300 dimensions these take 480 MB
SPECIALS = ("[UNK]", "[END]")  # with zero vectors; the second gives an empty text a token
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
Entry = tuple[bytes, np.ndarray]


def is_word_vectors(backbone: Backbone) -> bool:
    return backbone.config()["model_type"] == MODEL_TYPE


def stage_vectors(name: str, file: Path, folder: Path) -> None:
    splitter = pre_tokenizers.BertPreTokenizer()
    vectors: dict[str, np.ndarray] = {}
    opener: Any = gzip.open if file.suffix == ".gz" else open
    with opener(file, "rb") as stream:
        for raw, vector in _entries(stream):
            word = raw.decode(errors="replace")
            if len(splitter.pre_tokenize_str(word)) == 1:  # no text would yield an entry such as New_York
                vectors.setdefault(word, vector)
            if len(vectors) == MOST_WORDS:
                break
    if not vectors:
        raise InputError("it holds no word vectors")
    table = np.pad(np.stack(list(vectors.values())), ((len(SPECIALS), 0), (0, 0)))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate([*SPECIALS, *vectors])}, SPECIALS[0]))
    tokenizer.pre_tokenizer = splitter
    if all(word == word.lower() for word in vectors):
        tokenizer.normalizer = normalizers.Lowercase()

    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "model.safetensors").write_bytes(save({"table": table}))  # save_file would make it private
    (folder / "config.json").write_text(json.dumps({"model_type": MODEL_TYPE}))
    segment: list[tuple[int | None, int]] = [(None, 0), (1, 0)]
    Backbone(
        folder=folder,
        name=name,
        revision="",
        width=table.shape[1],
        depth=1,
        weights_per_token=100 * table.shape[1],  # a look-up is bound by memory, not by arithmetic
        max_length=LONGEST_INPUT,
        summary_token=-1,
        pad_id=0,
        uses_types=False,
        templates=[segment, segment * 2],
    ).save()


def _entries(stream: IO[bytes]) -> Iterator[Entry]:
    """GloVe's text has no header. That of word2vec and fastText, and word2vec's binary form, give their size."""
    first = stream.readline()
    if first.startswith(FASTTEXT_MAGIC):
        raise InputError("fastText's .bin form is not supported, but the .vec file published beside it is")
    header = first.split()
    if len(header) != 2 or not all(map(bytes.isdigit, header)):
        return _text_entries(chain([first], stream), len(header) - 1)
    count, width = map(int, header)
    try:
        _text_entry(stream.readline(), width)
        is_text = True
    except InputError:
        is_text = False
    stream.seek(len(first))
    return _text_entries(stream, width) if is_text else (_binary_entry(stream, width) for _ in range(count))


def _text_entries(lines: Iterator[bytes], width: int) -> Iterator[Entry]:
    return (_text_entry(line, width) for line in lines if line.strip())


def _text_entry(line: bytes, width: int) -> Entry:
    word, *numbers = line.rsplit(None, width) or [b""]  # from the right: some of GloVe's words hold spaces
    with suppress(ValueError):
        if len(numbers) == width > 0:
            return word, np.array(numbers, dtype=np.float32)
    raise InputError(f"the line that starts {line[:30].decode(errors='replace')!r} is not a word and its vector")


def _binary_entry(stream: IO[bytes], width: int) -> Entry:
    word = b"".join(iter(lambda: stream.read(1).replace(b" ", b""), b""))
    numbers = stream.read(4 * width)
    if len(numbers) < 4 * width:
        raise InputError("it ends before its last vector")
    return word.strip(), np.frombuffer(numbers, "<f4")
