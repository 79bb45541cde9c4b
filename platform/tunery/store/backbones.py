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

from tunery.errors import InputError
from tunery.store.files import link, replacing
from tunery_trainables.encoders.backbone import FACTS, stage
from tunery_trainables.encoders.word_vectors import SUFFIXES, stage_vectors

SMALL_FILES = ["config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model", "*.codes"]
CONVERTED_FILES = (FACTS, "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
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
    key = xxh3_64(f"{name} {source} {version('tunery')} {version('transformers')}".encode()).hexdigest()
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
                model, tokenizer = _load(source)
                stage(name, revision, model, tokenizer, draft)
    except Exception as error:  # transformers has no error type of its own for a model that it cannot read
        if isinstance(error, OSError) and error.errno:
            raise
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot load the model {name!r}: {reason}. Choose another --model.") from error


def _load(source: Path) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list the unused pretraining head of every model
    try:
        model, found = AutoModel.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler")):
            raise InputError(f"its weights lack {missing[0]}")
        return model, AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    finally:
        logging.set_verbosity(verbosity)
