import gzip

import numpy as np
import pytest

from tunery.store.backbones import add_backbone, download
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example

pytestmark = pytest.mark.usefixtures("one_thread")

VECTORS = {"hot": [0.5, -1.0], ". . .": [7.0, 7.0], "café": [2.0, 0.25], ",": [3.0, 4.0]}
TEXT = "".join(f"{word} {x} {y} \n" for word, (x, y) in VECTORS.items()).encode()
BINARY = [word.replace(" ", "_").encode() + b" " + np.array(it, "<f4").tobytes() for word, it in VECTORS.items()]
FILES = {
    "glove.txt": TEXT,
    "fasttext.vec": b"4 2\n" + TEXT,
    "word2vec.bin": b"4 2\n" + b"\n".join(BINARY) + b"\n",
    "word2vec.bin.gz": gzip.compress(b"4 2\n" + b"".join(BINARY), mtime=0),
}


def staged(folder, name, content):
    (folder / name).write_bytes(content)
    add_backbone(name, download(str(folder / name), print), folder / "staged")
    return Backbone.load(folder / "staged")


def looked_up(backbone, text):
    return load_encoder(backbone).table.weight[tokenise(backbone, [Example("1", (text,))], 16).ids].tolist()


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_files_vectors(name, tmp_path):
    backbone = staged(tmp_path, name, FILES[name])
    assert looked_up(backbone, "Hot, unknown café") == [[0.5, -1], [3, 4], [0, 0], [2, 0.25], [0, 0]]


def test_a_cased_file_keeps_case(tmp_path):
    assert looked_up(staged(tmp_path, "cased.txt", b"US 1 1\nus 2 2\n"), "US us")[:2] == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "holds no word vectors"),
        (b"hot 1 2\ncold 1\n", "starts 'cold 1"),
        (b"text,label\nhello,1\n", "not a word and its vector"),
        (FILES["word2vec.bin"][:-4], "ends before its last vector"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"\.vec file"),
    ],
)
def test_a_bad_file_is_refused(content, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        staged(tmp_path, "bad.bin", content)
    assert not (tmp_path / "staged").exists()


def test_a_missing_file_is_not_sought_on_the_hub():
    with pytest.raises(InputError, match=r"word vectors glove\.txt does not exist"):
        download("glove.txt", print)
