"""What every family must do, on every task shape that it accepts."""

import time

import numpy as np
import pytest
from safetensors.numpy import load, save

from tunery_trainables.assembly import assemble, check, config_type, default_space, default_starts, estimate_cost
from tunery_trainables.config import Workload
from tunery_trainables.errors import InputError
from tunery_trainables.family import family_names, get_family
from tunery_trainables.preconditions import Given

pytestmark = pytest.mark.usefixtures("one_thread")

FAMILIES = [family for family in family_names() if family != "onnx"]  # which learns nothing: see test_exports.py
SHAPES = ["text", "pair", "choice", "options", "number", "spans"]
TUNING = {"learning_rate": 1e-2, "epochs": 8, "batch_size": 16}
READING = {"learning_rate": 1e-2, "epochs": 8, "batch_size": 16, "hidden": 16}
SETTINGS = {
    "finetune": TUNING,
    "siamese": TUNING,
    "frozen": READING,
    "embedder": READING | {"embedder": "tiny:embed_words"},
    "forest": {"trees": 15},
    "probe": {"c": 50.0},
}
MODELS = {"cloze": "masked-bert"}
CASES = [(family, shape, {}) for family in FAMILIES for shape in SHAPES] + [
    ("finetune", "spans", {"pooling": "spans"}),
    ("frozen", "spans", {"encoder": "attention"}),
    ("frozen", "pair", {"encoder": "attention", "model": "gpt2"}),
    ("frozen", "spans", {"encoder": "none", "embeddings": "table", "model": "electra"}),
    ("frozen", "spans", {"model": "vectors"}),
    ("probe", "pair", {"model": "vectors", "pooling": "cls"}),
    ("siamese", "pair", {"model": "vectors"}),
    ("embedder", "spans", {"embedder": "tiny:embed_texts", "encoder": "none"}),
]
REFUSED = {("siamese", shape) for shape in ("text", "options", "number", "spans")}


@pytest.mark.parametrize(("family", "shape", "changes"), CASES, ids=str)
def test_contract(family, shape, changes, task, fit, tiny_backbone, vectors):
    problem, train, validation = task(shape)
    kind, config = get_family(family), SETTINGS.get(family, {}) | changes
    name = config.pop("model", MODELS.get(family, "bert"))
    backbone = (vectors if name == "vectors" else tiny_backbone(name)) if kind.pretrained else None
    if (family, shape) in REFUSED:
        with pytest.raises(InputError, match="compares two texts"):
            check(family, config, Given(problem, train))
        return
    check(family, config, Given(problem, train))

    model = assemble(family, config, problem, backbone)
    reports = fit(model, train, validation)
    fractions, predictions = [report.fraction for report in reports], model.predict(validation)
    assert fractions == sorted(set(fractions)) and fractions[-1] == 1
    assert (predictions.shape, predictions.dtype) == ((len(validation), problem.width), np.float32)
    np.testing.assert_allclose(reports[-1].predictions, predictions, rtol=1e-4, atol=1e-5)

    targets = problem.targets(validation)
    if problem.kind == "number":
        assert np.abs(predictions[:, 0] - targets).mean() < (15 if kind.baseline else 3)  # the mean is 6.7 off
    else:
        np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-5)
        assert kind.baseline or np.mean(predictions.argmax(axis=1) == targets) >= 0.85

    restored = assemble(family, config, problem, backbone)
    restored.restore(load(save({name: np.ascontiguousarray(array) for name, array in model.state().items()})))
    unlabelled = [row._replace(target=None, id="") for row in validation]
    np.testing.assert_array_equal(restored.predict(unlabelled), predictions)

    row = unlabelled[0]
    blanks = {"segments": ("",) * len(row.segments), "options": ("",) * len(row.options)}
    empty = row._replace(**blanks, spans=((0, 0),) * len(row.spans))
    alone = np.vstack([restored.predict([it]) for it in (empty, row, unlabelled[5])])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(alone, restored.predict([empty, *unlabelled])[[0, 1, 6]], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_repeats_and_a_past_deadline_still_gives_a_model(family, task, fit, tiny_backbone):
    problem, train, validation = task("pair")
    config = SETTINGS.get(family, {}) | ({"epochs": 1} if get_family(family).anytime else {})

    def model():
        return assemble(family, config, problem, tiny_backbone(MODELS.get(family, "bert")))

    first, again, other = (fit(model(), train, validation, seed)[-1].predictions for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.array_equal(first, other) != get_family(family).seeded
    *_, last = model().fit(train, validation, 0, time.monotonic() - 1)
    assert last.fraction == 1 and np.isfinite(last.predictions).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_spaces_and_starts_are_parameters_with_a_cost(family, task, tiny_backbone):
    backbone = tiny_backbone() if get_family(family).pretrained else None
    workload = Workload(task("spans")[0], backbone, 1000, 20.0, 30.0, 2, 1e11, 1e11)
    config_type(family)(**default_space(family, workload))
    for start in default_starts(family, workload):
        assert min(estimate_cost(family, start, workload)) > 0
