import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import tiny
from tunery.api.attention import attention_maps
from tunery_trainables.assembly import assemble
from tunery_trainables.encoders.conversion import to_transformers
from tunery_trainables.encoders.inference import Rows
from tunery_trainables.encoders.loading import load_encoder, load_table
from tunery_trainables.encoders.tokens import tokenise

pytestmark = pytest.mark.usefixtures("one_thread")

every_architecture = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)


def batch_of(backbone, rows):
    return Rows.of(tokenise(backbone, rows, 64), len(rows), "cpu").batch(np.arange(len(rows)))


@torch.no_grad()
def assert_same_vectors(encoder, model, folder, rows):
    """One ragged batch through the encoder, against each row alone through transformers and its tokenizer."""
    tokenizer, expected = AutoTokenizer.from_pretrained(folder), []
    for row in rows:
        texts = row.segments
        if "gpt" in model.config.model_type:  # their tokenizers close no text, so tunery does
            texts = ["".join(f"{text} [SEP] " for text in texts)]
        inputs = tokenizer(*texts, return_tensors="pt", return_token_type_ids=encoder.backbone.uses_types)
        expected.append(model(**inputs).last_hidden_state[0])
    torch.testing.assert_close(encoder(batch_of(encoder.backbone, rows)), torch.cat(expected), atol=2e-5, rtol=1e-4)


@every_architecture
def test_a_pretrained_encoder_matches_transformers(architecture, task, tiny_model, tiny_backbone):
    folder, backbone, rows = tiny_model(architecture), tiny_backbone(architecture), task("pair")[2][:6]
    options = {"attention_type": "original_full"} if architecture == "big_bird" else {}
    model = AutoModel.from_pretrained(folder, **options)
    assert_same_vectors(load_encoder(backbone), model, folder, rows)
    batch = batch_of(backbone, rows)
    torch.testing.assert_close(load_table(backbone)(batch), model.get_input_embeddings()(batch.ids))


@every_architecture
def test_it_is_tuned_restored_and_converted(architecture, task, fit, tiny_model, tiny_backbone):
    problem, train, validation = task("pair")
    config, backbone = {"learning_rate": 5e-3, "epochs": 12, "tune_words": True}, tiny_backbone(architecture)
    model, restored = (assemble("finetune", config, problem, backbone) for _ in range(2))
    predictions = fit(model, train, validation)[-1].predictions
    assert np.mean(predictions.argmax(axis=1) == problem.targets(validation)) >= 0.9
    restored.restore(model.state())
    np.testing.assert_allclose(restored.predict(validation), predictions, atol=1e-5)

    encoder = restored.network.encoder
    assert_same_vectors(encoder, to_transformers(encoder), tiny_model(architecture), validation[:4])
    words, maps = attention_maps(restored, validation[0])
    assert [layer.shape for layer in maps] == [(1, 2, len(words), len(words))] * 2
    torch.testing.assert_close(maps[1].sum(dim=3), torch.ones(1, 2, len(words)))


@pytest.mark.parametrize("architecture", ["deberta-v2", "modernbert", "xlnet", "gpt2", "mpnet"])
def test_frozen_layers_of_a_padded_encoder_are_the_lower_ones(architecture, tiny_backbone):
    encoder = load_encoder(tiny_backbone(architecture), state_format=1)
    encoder.unfreeze(1, np.arange(5))
    trained = [name for name, parameter in encoder.named_parameters() if parameter.requires_grad]
    assert any(".1." in name for name in trained) and not any(".0." in name for name in trained)
    assert not encoder.model.get_input_embeddings().weight.requires_grad
