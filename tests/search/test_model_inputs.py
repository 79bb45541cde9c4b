import pytest

import tiny
from tunery.search.model_inputs import cuts, max_lengths, unreadable
from tunery.store.backbones import add_backbone
from tunery.sweep import Task
from tunery_trainables.errors import InputError
from tunery_trainables.inputs.columns import Columns


def rows(*texts):
    return Columns(text=("text",)).examples({"text": texts})


@pytest.mark.parametrize(
    ("settings", "lengths"),
    [
        ({}, [256]),
        ({"max_length": 9999}, [512]),
        ({"recipes": [{"name": "a", "max_length": 64}, {"name": "b", "family": "ngram"}]}, [64]),
        ({"recipes": [{"name": "a", "max_length": 64}, {"name": "b", "model": "other", "max_length": 16}]}, [64]),
        ({"max_length": 128, "families": {"probe": {}, "finetune": {"max_length": [32, 64]}}}, [32, 64, 128]),
        ({"families": {"finetune": {"max_length": {"low": 32, "high": 64}}}}, [32, 64]),
    ],
)
def test_the_lengths_are_those_that_trials_will_use(tiny_backbone, settings, lengths):
    assert max_lengths(Task(**settings), "bert", tiny_backbone("bert")) == lengths


def test_the_share_that_each_length_cuts(tiny_backbone):
    assert cuts(tiny_backbone("bert"), rows("help", "help " * 20), [8, 64]) == "50.0% of texts cut at 8, 0.0% at 64"


def test_texts_that_a_model_cannot_read_are_pointed_out(tiny_backbone):
    backbone = tiny_backbone("bert")
    assert "bert reads 100% of the tokens as [UNK]" in unreadable("bert", backbone, rows("😁😃", "🤬"), 64)
    assert unreadable("bert", backbone, rows("help help help help 😁", ""), 64) is None


def test_a_dry_run_says_where_texts_are_cut_and_what_is_unreadable(cli, tiny_model, tmp_path):
    faces = [f"{chr(0x1F600 + n)}{chr(0x1F640 - n)},{'ab'[n % 2]}" for n in range(40)]
    (tmp_path / "faces.csv").write_text("\n".join(["text,label", *faces]))
    recipe = f"{{name: short, model: {tiny_model()}, max_length: 64}}"
    (tmp_path / "sweep.yaml").write_text(f"data: faces.csv\nrecipes: [{recipe}]")
    result = cli("run", str(tmp_path / "sweep.yaml"), "--dry-run")
    said = " ".join((result.out + result.err).split())
    assert "of texts cut at 64" in said and "100% of the tokens as [UNK]" in said


def test_a_tokenizer_larger_than_its_embeddings_is_refused_until_they_are_resized(tmp_path):
    from transformers import AutoModel, AutoTokenizer

    source = tiny.save_model("bert", tmp_path / "source")
    tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModel.from_pretrained(source)
    tokenizer.add_tokens(["chargeback"])
    tokenizer.save_pretrained(source)
    with pytest.raises(InputError, match=f"has {len(tokenizer)} tokens, but it has embeddings for only"):
        add_backbone(str(source), source, tmp_path / "staged")
    model.resize_token_embeddings(len(tokenizer))
    model.save_pretrained(source)
    add_backbone(str(source), source, tmp_path / "staged")
    assert (tmp_path / "staged" / "backbone.json").exists()
