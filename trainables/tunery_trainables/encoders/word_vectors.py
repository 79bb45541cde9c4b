"""GloVe, word2vec and fastText files, as a backbone folder: a word-level tokenizer and a table."""

import gzip
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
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
MOST_DIMENSIONS = 10_000
LONGEST_LINE = 2**20
MAX_GROWTH = 100  # real vectors pack to about a third
SPECIALS = ("[UNK]", "[END]")  # with zero vectors; the second gives an empty text a token
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
Entry = tuple[bytes, np.ndarray]


class _Unpacked(gzip.GzipFile):
    """A gzip stream that is refused as soon as it grows out of all proportion."""

    def readinto(self, buffer: Any) -> int:
        packed: Any = self.fileobj
        if self.tell() > LONGEST_LINE + MAX_GROWTH * packed.tell():
            raise InputError(f"it unpacks to over {MAX_GROWTH} times its size")
        return super().readinto(buffer)


def is_word_vectors(backbone: Backbone) -> bool:
    return backbone.config()["model_type"] == MODEL_TYPE


def stage_vectors(name: str, file: Path, folder: Path) -> None:
    splitter = pre_tokenizers.BertPreTokenizer()
    vectors: dict[str, np.ndarray] = {}
    with file.open("rb") as stored:
        stream: IO[bytes] = io.BufferedReader(_Unpacked(fileobj=stored)) if file.suffix == ".gz" else stored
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
    first = stream.readline(LONGEST_LINE)
    if first.startswith(FASTTEXT_MAGIC):
        raise InputError("fastText's .bin form is not supported, but the .vec file published beside it is")
    if len(first) == LONGEST_LINE:
        raise InputError(f"its first line has over {LONGEST_LINE:,} bytes")
    header = first.split()
    if len(header) != 2 or not all(map(bytes.isdigit, header)):
        return _text_entries(chain([first], _lines(stream)), _checked_width(len(header) - 1))
    count, width = int(header[0]), _checked_width(int(header[1]))
    try:
        _text_entry(stream.readline(LONGEST_LINE), width)
        is_text = True
    except InputError:
        is_text = False
    stream.seek(len(first))
    return _text_entries(_lines(stream), width) if is_text else (_binary_entry(stream, width) for _ in range(count))


def _checked_width(width: int) -> int:
    if width > MOST_DIMENSIONS:
        raise InputError(f"its vectors have over {MOST_DIMENSIONS:,} dimensions")
    return width


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    while line := stream.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise InputError(f"a line has over {LONGEST_LINE:,} bytes")
        yield line


def _text_entries(lines: Iterator[bytes], width: int) -> Iterator[Entry]:
    return (_text_entry(line, width) for line in lines if line.strip())


def _text_entry(line: bytes, width: int) -> Entry:
    word, *numbers = line.rsplit(None, width) or [b""]  # from the right: some of GloVe's words hold spaces
    with suppress(ValueError):
        if len(numbers) == width > 0:
            return word, np.array(numbers, dtype=np.float32)
    raise InputError(f"the line that starts {line[:30].decode(errors='replace')!r} is not a word and its vector")


def _binary_entry(stream: IO[bytes], width: int) -> Entry:
    word = b"".join(islice(iter(lambda: stream.read(1).replace(b" ", b""), b""), LONGEST_LINE))
    if len(word) == LONGEST_LINE:
        raise InputError(f"a word has over {LONGEST_LINE:,} bytes")
    numbers = stream.read(4 * width)
    if len(numbers) < 4 * width:
        raise InputError("it ends before its last vector")
    return word.strip(), np.frombuffer(numbers, "<f4")
