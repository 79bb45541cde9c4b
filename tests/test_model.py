"""A model folder that has been damaged."""

import json
import re
import shutil

import pytest

import small_models
import tunery
from tunery_trainables.model import MANIFEST

BACKBONE = ("backbone.json", "config.json", "tokenizer.json", "model.safetensors", "word_head.safetensors")


@pytest.fixture(scope="module")
def whole(tiny_backbone, tmp_path_factory):
    return small_models.save(tmp_path_factory.mktemp("model"), "options", "cloze", None, tiny_backbone("masked-bert"))


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "model")


def assert_named(file, folder):
    with pytest.raises(tunery.InputError, match=re.escape(str(file))) as refusal:
        tunery.load(folder)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("kept", [0.9, 0, None], ids=["cut", "empty", "missing"])
@pytest.mark.parametrize("name", ["members/0.safetensors", *(f"backbones/tiny/{name}" for name in BACKBONE)])
def test_a_broken_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(content[: int(kept * len(content))])
    assert_named(folder / name, folder)


@pytest.mark.parametrize("change", [{"members": [{}]}, {"label_values": None}, {"kind": "other"}, None])
def test_a_broken_manifest_is_named(folder, change):
    text = (folder / MANIFEST).read_text()
    (folder / MANIFEST).write_text(json.dumps(json.loads(text) | change) if change else text[:-9])
    assert_named(folder / MANIFEST, folder)


@pytest.mark.parametrize("exists", [True, False])
def test_a_broken_graph_is_named(folder, exists):
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["members"][0]["family"] = "onnx"
    (folder / MANIFEST).write_text(json.dumps(manifest))
    (folder / "backbones/tiny/model.safetensors").unlink()
    graph = folder / "backbones/tiny/model.onnx"
    if exists:
        graph.write_bytes(b"\x08\x0a\x12\x07pyt")
    assert_named(graph, folder)
