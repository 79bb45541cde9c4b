import http.server
import os
import shutil
import subprocess
import sys
import threading

import pytest
import torch
from safetensors.numpy import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from tunery.common.errors import InputError
from tunery.store import backbones
from tunery.store.backbones import add_backbone, download
from tunery.store.files import write_json
from tunery.store.run_folder import RunFolder
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example

TEXTS = ["My parcel is late again, please help!", "refund"]
REAL = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
]
FETCH = """
import sys
from tunery.store.backbones import InputError, download
try:
    download(sys.argv[1], print)
except InputError as error:
    print(error)
    sys.exit(2)
"""


def fetch(name, **variables):
    """In a process of its own, as the Hub's client reads its settings once, and this one's is offline."""
    environment = os.environ | {"HF_HUB_OFFLINE": "0"} | variables
    return subprocess.run([sys.executable, "-c", FETCH, name], env=environment, capture_output=True, text=True)


def assert_matches_transformers(source, folder):
    backbone = Backbone.load(folder)
    batch = Batch.of(tokenise(backbone, [Example("", (text,)) for text in TEXTS], 64), torch.device("cpu"))
    inputs = AutoTokenizer.from_pretrained(source)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        hidden, mask = AutoModel.from_pretrained(source)(**inputs).last_hidden_state, inputs.attention_mask[..., None]
        pooled = load_encoder(backbone).pool(batch, "mean")
    torch.testing.assert_close(pooled, (hidden * mask).sum(1) / mask.sum(1), atol=1e-4, rtol=0)


def give_old_names(file):
    def old(name):
        return name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")

    save_file({old(name): array for name, array in load_file(file).items()}, file, {"format": "pt"})


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(backbones, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def add(tiny_model, tmp_path):
    """Add one Hub revision to a run of this name."""
    snapshot = shutil.copytree(tiny_model(), tmp_path / "snapshots/a1")

    def add(run):
        add_backbone("team/model", snapshot, tmp_path / run)
        return tmp_path / run

    return add


def test_a_checkpoint_with_old_names_matches_transformers(tiny_model, tmp_path):
    source = shutil.copytree(tiny_model(), tmp_path / "old")
    give_old_names(source / "model.safetensors")
    add_backbone("old", source, tmp_path / "staged")
    assert_matches_transformers(source, tmp_path / "staged")


def test_a_resume_mends_the_old_names_that_format_1_stored(planned, tiny_model):
    run = planned().run
    folder = run.task().backbones()[0].folder
    give_old_names(folder / "model.safetensors")
    write_json(run.path / "run.json", run.manifest | {"format": 1})
    RunFolder(run.path).save_sweep(run.manifest["sweep"])
    assert_matches_transformers(tiny_model(), folder)


@pytest.mark.parametrize("name", REAL)
def test_a_real_checkpoint_matches_transformers(name, tmp_path):
    try:
        source = download(name, print)
    except InputError:
        if (fetched := fetch(name)).returncode == 2:
            pytest.skip(fetched.stdout)
        source = download(name, print)
    add_backbone(str(source), source, tmp_path / "staged")
    assert_matches_transformers(source, tmp_path / "staged")
    shutil.rmtree(tmp_path / "staged")


def test_truncating_a_runs_backbone_harms_no_other_and_not_the_cache(add, monkeypatch):
    first = add("converted")
    whole = contents(first)
    monkeypatch.setattr(backbones, "_load", None)  # the cache must do from here on
    second, third = add("cached"), add("bystander")
    for file in [*first.iterdir(), *second.iterdir()]:
        os.truncate(file, 10)
    assert contents(third) == contents(add("later")) == whole


@pytest.mark.parametrize("damage", ["truncated", "overwritten", "missing"])
def test_a_damaged_cache_entry_heals_itself(damage, add, tmp_path, monkeypatch):
    whole = contents(first := add("first"))
    for file in list(tmp_path.glob("cache/backbones/*/*")):
        if damage == "missing":
            file.unlink()
        else:
            file.write_bytes(file.read_bytes()[:-8] + b"damaged!" * (damage == "overwritten"))
        assert contents(add(f"after-{file.name}")) == whole
    monkeypatch.setattr(backbones, "_load", None)
    assert contents(add("last")) == contents(first) == whole


def test_a_proxys_refusal_is_one_line(tmp_path):
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_error(407)

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{proxy.server_port}"
        variables = {"https_proxy": f"http://{place}", "no_proxy": "", "HF_ENDPOINT": f"https://{place}"}
        fetched = fetch("team/model", HF_HOME=str(tmp_path), **variables)
        proxy.shutdown()
    assert fetched.returncode == 2, fetched.stderr
    (line,) = fetched.stdout.strip().splitlines()
    assert "'team/model'" in line and "407" in line
