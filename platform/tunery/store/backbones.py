"""Fetching pretrained models into a run folder."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path
from xxhash import xxh3_64

from tunery.common.errors import InputError
from tunery.store.files import link, replacing
from tunery_trainables.encoders.backbone import FACTS, Backbone, stage
from tunery_trainables.encoders.word_vectors import SUFFIXES, stage_vectors

SMALL_FILES = ["config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model", "*.codes"]
CONVERTED_FILES = (FACTS, "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
CONVERSION = 2  # counts changes to what is converted, which a cached folder would lack
WEIGHT_FORMATS = (["model*.safetensors"], ["pytorch_model*.bin"])


def folder_name(name: str) -> str:
    readable = re.sub(r"[^\w.-]+", "-", Path(name).name)
    return f"{readable}-{xxh3_64(name.encode()).hexdigest()[:6]}"


def download(name: str, announce: Callable[[], None]) -> Path:
    """Where the model's files are. The Hub is asked only for a model that is not cached."""
    if Path(name).exists():
        return Path(name)
    if name.endswith(SUFFIXES):
        raise InputError(f"The file of word vectors {name} does not exist. Download it, or check the path.")
    if Path(name).is_absolute():
        raise InputError(f"The model folder {name} does not exist. Check the path.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    reason = "it has no PyTorch weights"
    for cached in (True, False):
        if not cached:
            announce()
        for weights in WEIGHT_FORMATS:
            try:
                patterns = [*SMALL_FILES, *weights]
                folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=cached))
            except (OSError, ValueError):
                if cached:
                    continue
                reason = "the Hub has no such model, refuses it or cannot be reached"
                break
            has_tokenizer = any(folder.glob("*token*")) or any(folder.glob("vocab.*"))
            if any(folder.glob(weights[0])) and (has_tokenizer or not cached):
                return folder
    raise InputError(f"Cannot get the model {name!r}: {reason}. Check the name, or give a local folder.")


def add_backbone(name: str, source: Path, folder: Path) -> None:
    """Store a model in the run. A revision from the Hub never changes, so it is converted only for the first run."""
    if source.parent.name != "snapshots" or Path(name).exists():
        _stage(name, "", source, folder)
        return
    key = xxh3_64(f"{name} {source} {version('tunery')} {version('transformers')} {CONVERSION}".encode()).hexdigest()
    kept = user_cache_path("tunery") / "backbones" / f"{folder_name(name)}-{key}"
    if all((kept / file).exists() for file in CONVERTED_FILES):
        _link_whole(kept, folder)
        return
    _stage(name, source.name, source, folder)
    # The cache only saves time: it may be read-only or full, or another run may be filling it.
    with suppress(OSError), FileLock(f"{kept}.lock", timeout=0):
        _link_whole(folder, kept)


def _link_whole(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        link(source, draft)


def _stage(name: str, revision: str, source: Path, folder: Path) -> None:
    """Load a model or a file of word vectors, which proves that it loads, and write it in tunery's form."""
    try:
        with replacing(folder) as draft:
            if source.is_file():
                stage_vectors(name, source, draft)
            else:
                _stage_transformer(name, revision, source, draft)
    except Exception as error:  # transformers has no error type of its own for a model that it cannot read
        if isinstance(error, OSError) and error.errno:
            raise
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot load the model {name!r}: {reason}. Choose another --model.") from error


def _stage_transformer(name: str, revision: str, source: Path, folder: Path) -> None:
    from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

    from tunery_trainables.encoders.word_head import stage_word_head

    model, missing = _load(AutoModel, source)
    if missing:
        raise InputError(f"its weights lack {missing[0]}")
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    is_masked = any(it.endswith("ForMaskedLM") for it in model.config.architectures or [])
    stage(name, revision, model, tokenizer, folder)
    if is_masked and tokenizer.mask_token_id is not None:
        model, missing = _load(AutoModelForMaskedLM, source)
        if not missing:
            stage_word_head(model, tokenizer.mask_token_id, Backbone.load(folder))


def _load(kind: Any, source: Path) -> tuple[Any, list[str]]:
    """The model, and the weights that its files lack."""
    import torch
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list the unused pretraining head of every model
    try:
        model, found = kind.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        return model, sorted(key for key in found["missing_keys"] if not key.startswith("pooler"))
    finally:
        logging.set_verbosity(verbosity)
