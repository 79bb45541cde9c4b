"""The cloze family's likelihoods are those of the transformers model."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from tunery_trainables.assembly import check
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.families.cloze import _some_groups
from tunery_trainables.features.likelihood import MaskedWordScorer
from tunery_trainables.preconditions import Given

pytestmark = pytest.mark.usefixtures("one_thread")

ARCHITECTURES = ["bert", "roberta", "xlm-roberta", "distilbert", "electra", "mpnet", "modernbert"]


def reference(folder, text, places):
    """The summed log-probability of the tokens at these places, when all of them are hidden."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = torch.tensor(tokenizer(text)["input_ids"])
    masked = ids.index_fill(0, torch.tensor(places), tokenizer.mask_token_id)
    with torch.no_grad():
        guesses = AutoModelForMaskedLM.from_pretrained(folder)(masked[None]).logits[0].log_softmax(dim=1)
    return guesses[places, ids[places]].sum().item()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_fillers_are_hidden_together_even_when_they_share_a_blank(architecture, tiny_model, tiny_backbone):
    folder, backbone = tiny_model(f"masked-{architecture}"), tiny_backbone(f"masked-{architecture}")
    fillers = ["parcel", "refund code", "invoice", "late parcel", "parcel"]
    rows = [Example("", (f"my {filler} is late",), spans=((3, 3 + len(filler)),)) for filler in fillers]
    found = MaskedWordScorer(backbone, "cpu").features(tokenise(backbone, rows, 64), None, fast=False)
    expected = [reference(folder, row.segments[0], [2, 3][: len(row.segments[0].split()) - 3]) for row in rows]
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)


def test_without_spans_each_word_is_hidden_once(tiny_model, tiny_backbone):
    text, backbone = "my parcel is late again", tiny_backbone("masked-bert")
    found = MaskedWordScorer(backbone, "cpu").features(tokenise(backbone, [Example("", (text,))], 64), 2, fast=False)
    expected = sum(reference(tiny_model("masked-bert"), text, places) for places in ([1, 3, 5], [2, 4]))
    assert found[0, 0] == pytest.approx(expected, abs=1e-4)


def test_a_model_without_the_head_is_refused(task, tiny_backbone):
    problem, train, _ = task("spans")
    with pytest.raises(InputError, match="masked language model"):
        check("cloze", {}, Given(problem, train, backbone=tiny_backbone("bert")))


@pytest.mark.parametrize("group_size", [1, 5, 2000])
def test_the_heads_sample_has_every_class_of_a_file_whose_labels_alternate(group_size):
    sample = _some_groups([Example("", ("",), n % 2, n // group_size) for n in range(4000)])
    assert len(sample) == 2000 and 0.45 < np.mean([row.target for row in sample]) < 0.55
    assert len({row.group for row in sample}) == {1: 2000, 5: 400, 2000: 2}[group_size]
