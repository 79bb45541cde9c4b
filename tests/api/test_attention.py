import json
import math
import re

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from tunery.api.attention import attention_maps
from tunery.cli.attention_command import attention
from tunery.common.errors import InputError
from tunery_trainables.assembly import assemble
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.examples import Example
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST, Model
from tunery_trainables.problems.classification import Classification

ROW = {"text": "the parcel is ___", "pair": "my refund", "span": ["late"]}


@pytest.fixture(scope="module")
def folder(tiny_backbone, tmp_path_factory):
    """A model of two members, of which the second is fine-tuned."""
    folder, problem = tmp_path_factory.mktemp("model"), Classification(("a", "b"))
    rows = [Example("", (word, "my refund"), n, spans=((0, 4),)) for n, word in enumerate(["late", "code"])] * 8
    tuning = {"learning_rate": 1e-2, "epochs": 5, "remove_articles": True, "mark_spans": True}
    members = []
    for family, config, backbone in ("majority", {}, None), ("finetune", tuning, tiny_backbone()):
        fitted = assemble(family, config, problem, backbone)
        list(fitted.fit(rows, rows, 0, math.inf))
        save_file(fitted.state(), folder / family)
        place = backbone and str(backbone.folder)
        members.append({"family": family, "config": config, "backbone": place, "states": [family]})
    columns = Columns(text=("text",), pair="pair", spans=("filler",)).to_dict()
    manifest = {"format": FORMAT, "columns": columns, "members": members, "blend": Blend(weights=(1, 1)).to_dict()}
    (folder / MANIFEST).write_text(
        json.dumps(manifest | problem.to_dict() | {"decision": {"name": "argmax"}, "label_values": problem.labels})
    )
    return folder


def drawn(page):
    """What the page's script is given."""
    return json.loads(re.search(r"const params = (\{.*\});", page)[1])["attention"][0]


def test_the_page_shows_the_tuned_members_attention_on_the_transformed_row(folder, tmp_path):
    attention(str(folder), **ROW, out=tmp_path / "page.html")
    view = drawn((tmp_path / "page.html").read_text())
    assert view["left_text"] == ["[CLS]", "parcel", "is", "[", "late", "]", "[SEP]", "my", "refund", "[SEP]"]
    row = Example("", ("parcel is late", "my refund"), spans=((10, 14),))
    np.testing.assert_allclose(view["attn"], np.concatenate(attention_maps(Model(folder).members[1][0], row)[1]))


def test_the_users_text_stays_text(folder, tmp_path, monkeypatch):
    tokens = ["</script><b>", '"token:0"', "\\"]
    maps = [torch.full((1, 2, 3, 3), 1 / 3)]
    monkeypatch.setattr("tunery.api.attention.attention_maps", lambda *_: (tokens, maps))
    attention(str(folder), **ROW | {"pair": "<b>bold</b>"}, out=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert drawn(page)["left_text"] == tokens
    assert "<b>" not in page and "&lt;b&gt;bold" in page


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"member": 1}, "Choose from: 2"),
        ({"pair": None}, "Give --pair"),
        ({"span": None}, "Give a --span"),
        ({"text": "no blank"}, "neither 'late' nor a blank"),
        ({"pair": "my " * 200}, "Shorten it"),
    ],
)
def test_a_row_or_member_that_cannot_be_shown_is_refused(folder, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        attention(str(folder), **ROW | changes, out=tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setattr("tunery_trainables.plugins.find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install bertviz"):
        attention(str(folder), **ROW)
