"""Tiny random models of real architectures, and small data that they can learn."""

import random
import string

import numpy as np
import pandas as pd

TOPICS = {
    "billing": "invoice refund charge payment receipt price",
    "delivery": "parcel courier tracking late address shipped",
    "login": "password account locked email code reset",
}
FILLERS = "please my the is was today help again still why about order thanks hello need it we you".split()  # noqa: SIM905
SPECIALS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
ARCHITECTURES = {
    "bert": SIZE,
    "roberta": SIZE | {"type_vocab_size": 1, "max_position_embeddings": 130},
    "xlm-roberta": SIZE | {"type_vocab_size": 1, "max_position_embeddings": 130},
    "electra": SIZE | {"embedding_size": 16},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
    "albert": SIZE | {"embedding_size": 16},
    "big_bird": SIZE | {"block_size": 2, "num_random_blocks": 1},
    "deberta-v2": SIZE | {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": SIZE | {"local_attention": 8, "cls_token_id": 2, "sep_token_id": 3},
    "mpnet": SIZE,
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 64, "d_head": 16},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2},
    "openai-gpt": {"n_embd": 32, "n_layer": 2, "n_head": 2},
}


def tickets(rows=800, seed=0, noise=0.1):
    """Imbalanced support tickets: fillers, and two words of a topic that is now and then the wrong one."""
    rng = random.Random(seed)
    records = []
    for _ in range(rows):
        label = rng.choices(list(TOPICS), [5, 3, 2])[0]
        topic = rng.choice(list(TOPICS)) if rng.random() < noise else label
        words = rng.sample(TOPICS[topic].split(), 2) + rng.choices(FILLERS, k=rng.randint(4, 12))
        rng.shuffle(words)
        records.append({"text": " ".join(words), "label": label})
    return pd.DataFrame(records)


def save_model(architecture, folder, masked=False, **changes):
    """A Hugging Face folder with random weights. Its tokenizer spells out the words that it lacks."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits
    words = [*FILLERS, *" ".join(TOPICS.values()).split(), *letters, *string.punctuation]
    vocabulary = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *words, *(f"##{letter}" for letter in letters)]
    vocabulary += ["[MASK]"] * masked
    core = Tokenizer(models.WordPiece({token: n for n, token in enumerate(vocabulary)}, unk_token="[UNK]"))
    core.normalizer, core.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    forms = ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
    if architecture == "xlnet":
        forms = ("$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2")
    if "gpt" not in architecture:
        core.post_processor = processors.TemplateProcessing(*forms, [("[CLS]", 2), ("[SEP]", 3)])
    specials = SPECIALS | ({"mask_token": "[MASK]"} if masked else {})
    PreTrainedTokenizerFast(tokenizer_object=core, eos_token="[SEP]", **specials).save_pretrained(folder)

    ids = {"vocab_size": len(vocabulary), "pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3}
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **ids | ARCHITECTURES[architecture] | changes)
    model = (AutoModelForMaskedLM if masked else AutoModel).from_config(config)
    if masked:  # all that it knows is that some words are rarer than others
        for rank, word in enumerate(["refund", "parcel", "password"], 1):
            model.get_output_embeddings().bias.data[vocabulary.index(word)] = -10 * rank
    else:  # as if it had been pretrained: a topic's words lie near each other
        table = model.get_input_embeddings().weight.data
        for topic in TOPICS.values():
            table[[vocabulary.index(word) for word in topic.split()]] += 2 * table.std() * torch.randn(table.shape[1])
    model.save_pretrained(folder)
    return folder


def stage_model(architecture, folder):
    """The same as a backbone, with nothing of `tunery`."""
    from transformers import AutoModel, AutoTokenizer

    from tunery_trainables.encoders.backbone import Backbone, stage

    source = save_model(architecture, folder / "source")
    stage(architecture, "", AutoModel.from_pretrained(source), AutoTokenizer.from_pretrained(source), folder / "staged")
    return Backbone.load(folder / "staged")


def save_vectors(file):
    """Random word vectors in GloVe's text form."""
    rng = random.Random(0)
    words = [*FILLERS, *" ".join(TOPICS.values()).split()]
    file.write_text("".join(f"{word} {' '.join(f'{rng.gauss(0, 1):.3f}' for _ in range(32))}\n" for word in words))
    return file


def save_pipeline(folder):
    """A spaCy pipeline of rules: topic words are nouns and objects, and all others are X and dep."""
    import spacy

    nlp = spacy.blank("en")
    rules = nlp.add_pipe("attribute_ruler")
    rules.add([[{}]], {"POS": "X", "DEP": "dep"})
    rules.add([[{"LOWER": {"IN": " ".join(TOPICS.values()).split()}}]], {"POS": "NOUN", "DEP": "dobj"})
    nlp.to_disk(folder)
    return folder


def embed_words(texts):
    """An embedder with a vector per word, like ELMo."""
    return [np.array([np.random.default_rng(list(w.encode())).normal(size=32) for w in t.split()]) for t in texts]


def embed_texts(texts):
    """An embedder with a vector per text, like the Universal Sentence Encoder."""
    return np.array([words.mean(axis=0) for words in embed_words(texts)])
