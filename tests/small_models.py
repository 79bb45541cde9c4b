"""Model folders written without a sweep."""

import json
import math
import shutil

from safetensors.numpy import save_file

from tunery_trainables.assembly import assemble
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST, Model
from tunery_trainables.problems.choice import MultipleChoice
from tunery_trainables.problems.classification import Classification

# Texts that a parser may take for something else, beside what it would make of them.
TEXTS = ["refund", "parcel", "007", "7", "1e3", "1000", "NA", "null", "true", "1.50", "1.5", "refund, parcel"]
SHAPES = {
    "text": Columns(text=("text",), id="key"),
    "pair": Columns(text=("text",), pair="reply"),
    "options": Columns(options=("first", "second")),
}


def save(folder, shape="text", family="ngram", config=None, backbone=None, blend=None, decision=None):
    """A model that gives each of TEXTS probabilities of its own."""
    columns, config = SHAPES[shape], config or {}
    problem = MultipleChoice(columns.options) if columns.options else Classification(("a", "b", "c"))
    texts = [text for times, text in enumerate(TEXTS, 1) for _ in range(times)]
    table = {name: texts[::-1] if place else texts for place, name in enumerate(columns.inputs)}
    targets = [TEXTS.index(text) % problem.width for text in texts]
    rows = [row._replace(target=target) for row, target in zip(columns.examples(table), targets, strict=True)]
    fitted = assemble(family, config, problem, backbone)
    list(fitted.fit(rows, rows[:3], 0, math.inf))

    (folder / "members").mkdir(parents=True)
    save_file({name: array.copy() for name, array in fitted.state().items()}, folder / "members/0.safetensors")
    member = {"family": family, "config": config, "backbone": None, "states": ["members/0.safetensors"]}
    if backbone:
        member["backbone"] = "backbones/tiny"
        shutil.copytree(backbone.folder, folder / "backbones/tiny")
    manifest = {
        "format": FORMAT,
        "columns": columns.to_dict(),
        **problem.to_dict(),
        "label_values": problem.labels,
        "members": [member],
        "blend": (blend or Blend()).to_dict(),
        "decision": (decision or problem.default_decision()).to_dict(),
        "outcome": {},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return Model(folder)
