"""A fine-tuned model gives the same scores as a Hugging Face folder, and nearly the same in ONNX."""

import json
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import tunery
from tunery.compression.int8 import stage_graph
from tunery.store.files import link
from tunery_trainables.assembly import assemble, check
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.blend import Blend
from tunery_trainables.decisions.calibration import Calibration
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import Columns
from tunery_trainables.migration import FORMAT
from tunery_trainables.model import MANIFEST, Model
from tunery_trainables.preconditions import Given

pytestmark = pytest.mark.usefixtures("one_thread")

TUNING = {"learning_rate": 1e-2, "epochs": 4}
RULED = Blend(corrections=(Calibration(2.0, (0.5, 0.0, -0.5)),), calibration=Calibration(0.7, (0.0, 1.0, 0.0)))


@pytest.fixture
def tuned(task, fit, tiny_backbone):
    def make(shape, architecture, **config):
        problem, train, validation = task(shape)
        model = assemble("finetune", TUNING | config, problem, tiny_backbone(architecture))
        fit(model, train, validation)
        return model, validation

    return make


@pytest.fixture
def stored(tuned, tmp_path):
    """A model folder whose members are all the same fine-tuned model."""

    def make(shape, architecture="bert", blend=None, decision=None, members=1, **config):
        (fitted, rows), folder = tuned(shape, architecture, **config), tmp_path / "model"
        link(getattr(fitted, "inner", fitted).backbone.folder, folder / "backbone")
        save_file(fitted.state(), folder / "state.safetensors")
        member = {"family": "finetune", "config": config, "backbone": "backbone", "states": ["state.safetensors"]}
        manifest = {
            "format": FORMAT,
            "columns": Columns(text=("text",), spans=("word",) * len(rows[0].spans)).to_dict(),
            "kind": fitted.problem.kind,
            "labels": fitted.problem.labels,
            "label_values": fitted.problem.labels,
            "members": [member] * members,
            "blend": (blend or Blend(weights=(1.0,) * members)).to_dict(),
            "decision": (decision or fitted.problem.default_decision()).to_dict(),
        }
        (folder / MANIFEST).write_text(json.dumps(manifest))
        return Model(folder), rows

    return make


@pytest.mark.parametrize("pooling", ["cls", "mean"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "distilbert", "electra", "mpnet"])
def test_the_pipeline_repeats_the_model_with_its_decision_rule(architecture, pooling, stored, tmp_path):
    model, rows = stored("text", architecture, RULED, Argmax((0.3, 0.0, -1.0)), pooling=pooling)
    classify = pipeline("text-classification", str(tunery.export(model, tmp_path / "out")), top_k=None, batch_size=8)
    answers = [{it["label"]: it["score"] for it in row} for row in classify([row.segments[0] for row in rows])]
    found = [[answer[label] for label in model.problem.labels] for answer in answers]
    np.testing.assert_allclose(found, model.decision.scores(model.predict_examples(rows)), atol=1e-3)


@pytest.mark.parametrize("shape", ["pair", "number", "choice"])
def test_pairs_numbers_and_options_are_exported(shape, stored, tmp_path):
    model, rows = stored(shape, "bert")
    folder = tunery.export(model, tmp_path / "out")
    columns = zip(*(texts for row in rows for texts in row.sequences()), strict=True)
    inputs = AutoTokenizer.from_pretrained(folder)(
        *map(list, columns), padding=True, return_tensors="pt", return_token_type_ids=True
    )
    with torch.no_grad():
        scores = AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits.numpy()
    np.testing.assert_allclose(model.problem.activate(scores), model.predict_examples(rows), atol=1e-2)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (("text",), {"members": 2}, "tunery compress"),
        (("text",), {"remove_articles": True}, "remove_articles"),
        (("spans",), {}, "marked spans"),
        (("text", "gpt2"), {}, "Only these architectures"),
    ],
)
def test_what_a_folder_cannot_hold_is_refused(arguments, config, message, stored, tmp_path):
    with pytest.raises(InputError, match=message):
        tunery.export(stored(*arguments, epochs=0.1, **config)[0], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_takes_a_member_and_overwrites_nothing(stored, cli, tmp_path):
    model, _ = stored("text", members=2, epochs=0.1)
    cli("export", model.folder, "--member", 2, "--out", tmp_path / "out")
    assert {"config.json", "model.safetensors", "tokenizer.json"} <= {it.name for it in (tmp_path / "out").iterdir()}
    assert "not empty" in cli("export", model.folder, "--member", 2, "--out", tmp_path / "out", code=2).err


@pytest.mark.parametrize(
    ("shape", "architecture", "pooling"),
    [
        ("pair", "bert", "cls"),
        ("spans", "roberta", "spans"),
        ("number", "distilbert", "mean"),
        ("choice", "modernbert", "mean"),
    ],
)
def test_an_int8_graph_is_close_and_no_row_depends_on_another(shape, architecture, pooling, tuned, tmp_path):
    model, rows = tuned(shape, architecture, pooling=pooling)
    stage_graph(model, "small", tmp_path / "small")
    graph = assemble("onnx", {}, model.problem, Backbone.load(tmp_path / "small"))
    assert sys.prefix.encode() not in graph.backbone.graph.read_bytes()  # no path of this machine
    found = graph.predict(rows)
    np.testing.assert_allclose(found, model.predict(rows), atol=0.03, rtol=0.01)
    np.testing.assert_array_equal(graph.predict(rows[3:4]), found[3:4])
    empty = rows[0]._replace(segments=("",) * len(rows[0].segments), spans=((0, 0),) * len(rows[0].spans))
    assert np.isfinite(graph.predict([empty])).all()


def test_a_sweep_cannot_search_onnx(task, tiny_backbone):
    problem, train, _ = task("text")
    with pytest.raises(InputError, match="tunery compress --onnx"):
        check("onnx", {}, Given(problem, train, backbone=tiny_backbone()))
