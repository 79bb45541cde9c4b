import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import tiny
from tunery_trainables.encoders import kernels
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.layouts import LAYOUTS
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.packed import PackedEncoder
from tunery_trainables.encoders.precision import reduced_precision
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example

PACKED = ["bert", "roberta", "xlm-roberta", "electra", "distilbert", "mpnet"]
CPU = torch.device("cpu")
TEXTS = list(tiny.tickets(12).text)
PAIRS = list(zip(TEXTS[:6], TEXTS[6:], strict=True))
EXAMPLES = [Example("", pair) for pair in PAIRS]


def reference_gradients(model, encoder):
    """transformers' gradients, under the packed encoder's names."""
    found = {name: parameter.grad for name, parameter in model.named_parameters()}
    layout = LAYOUTS[model.config.model_type]
    names = {"norm": ["embeddings.LayerNorm"], "widen": ["embeddings_project"]}
    names |= {f"tables.{table}": [f"embeddings.{table}_embeddings"] for table in ("position", "token_type")}
    for number in range(encoder.backbone.depth):
        prefix = layout["prefix"].format(number)
        names |= {f"layers.{number}.{part}": [prefix + it for it in own.split()] for part, own in layout.items()}
    gradients = {
        f"{ours}.{kind}": torch.cat([found[f"{name}.{kind}"] for name in theirs])
        for ours, theirs in names.items()
        for kind in ("weight", "bias")
        if f"{theirs[0]}.{kind}" in found
    }
    return gradients, found["embeddings.word_embeddings.weight"]


@pytest.mark.parametrize("pooling", ["cls", "mean"])
@pytest.mark.parametrize("architecture", PACKED)
def test_logits_and_gradients_match_transformers(architecture, pooling, tmp_path):
    from tunery.store.backbones import add_backbone
    from tunery_trainables.encoders.backbone import Backbone

    # Weights far larger than the default, so that attention and every layer matter to the result.
    source = tiny.save_model(architecture, tmp_path / "source", initializer_range=0.3)
    add_backbone(architecture, source, tmp_path / "backbone")
    backbone = Backbone.load(tmp_path / "backbone")
    encoder, tokens = load_encoder(backbone), tokenise(backbone, EXAMPLES, 64)
    assert isinstance(encoder, PackedEncoder)
    assert tokens.lengths.max() > 20  # beyond MPNet's exact distances
    vocabulary = np.unique(tokens.ids)
    encoder.unfreeze(0, vocabulary)
    head, targets = torch.randn(32, 3), torch.arange(6) % 3

    model = AutoModel.from_pretrained(source).eval()
    inputs = AutoTokenizer.from_pretrained(source)(
        *map(list, zip(*PAIRS, strict=True)),
        padding=True,
        return_tensors="pt",
        return_token_type_ids=backbone.uses_types,
    )
    hidden, mask = model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
    expected = (hidden[:, 0] if pooling == "cls" else (hidden * mask).sum(1) / mask.sum(1)) @ head
    logits = encoder.pool(Batch.of(tokens, CPU), pooling) @ head
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=0)

    for scores in (logits, expected):
        torch.nn.functional.cross_entropy(scores, targets).backward()
    gradients, words = reference_gradients(model, encoder)
    gradients["tables.word.change"] = torch.cat([torch.zeros(1, words.shape[1]), words[vocabulary]])
    ours = {name: parameter.grad for name, parameter in encoder.named_parameters() if parameter.requires_grad}
    torch.testing.assert_close(ours, gradients, atol=1e-4, rtol=0)


def test_bfloat16_stays_close_to_float32(tiny_backbone, monkeypatch):
    monkeypatch.setattr("tunery_trainables.encoders.precision.has_bfloat16", lambda device: True)
    encoder, batch = load_encoder(tiny_backbone()), Batch.of(tokenise(tiny_backbone(), EXAMPLES, 64), CPU)
    for pooling in ("cls", "mean"):
        with reduced_precision(CPU):
            reduced = encoder.pool(batch, pooling)
        exact = encoder.pool(batch, pooling)
        assert 0 < (reduced - exact).abs().max() < 0.02


@pytest.mark.parametrize("longest", [0, 128], ids=["fused", "plain"])
def test_attention_in_bfloat16_ignores_padding_like_the_float32_kernel(longest, monkeypatch):
    monkeypatch.setattr(kernels, "LONGEST_PLAIN_ATTENTION", longest)
    torch.manual_seed(0)
    parts, real = torch.randn(3, 4, 2, 9, 16).bfloat16(), torch.arange(9) < torch.tensor([[9], [5], [1], [7]])
    with torch.autocast("cpu", torch.bfloat16):
        reduced = kernels.attention(*parts, real)
    torch.testing.assert_close(reduced.float(), kernels.attention(*parts.float(), real), atol=0.03, rtol=0)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_the_prediction_kernels_match_those_of_training(pooling, tiny_backbone, monkeypatch):
    monkeypatch.setattr(kernels, "HAS_AVX512", torch.backends.mkldnn.is_available())
    encoder, batch = load_encoder(tiny_backbone()), Batch.of(tokenise(tiny_backbone(), EXAMPLES, 64), CPU)
    with torch.no_grad():
        predicted = encoder.pool(batch, pooling)
    torch.testing.assert_close(predicted, encoder.pool(batch, pooling))


def test_dropout_is_unbiased_and_drawn_afresh(tiny_backbone):
    encoder = load_encoder(tiny_backbone(), dropout=0.1).train()
    torch.manual_seed(0)
    first, second = (encoder._drop(torch.ones(999, 101, requires_grad=True)).detach() for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)


def test_frozen_layers_and_embeddings_are_not_trained(tiny_backbone):
    encoder = load_encoder(tiny_backbone())
    encoder.unfreeze(1, np.arange(5))
    assert {name[:8] for name, parameter in encoder.named_parameters() if parameter.requires_grad} == {"layers.1"}
