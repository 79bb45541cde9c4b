"""Fetching pretrained models into a run folder."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path
from safetensors.numpy import load_file, save
from xxhash import xxh3_64

from tunery.common.errors import InputError
from tunery.store.files import copy, read_json, remove, replacing, tensor_names, write_json
from tunery_trainables.encoders.backbone import Backbone, stage
from tunery_trainables.encoders.word_vectors import SUFFIXES, stage_vectors
from tunery_trainables.errors import first_line

SMALL_FILES = ["config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model", "*.codes"]
CONVERSION = 3  # counts changes to what is converted, which a cached folder would lack
WEIGHT_FORMATS = (["model*.safetensors"], ["pytorch_model*.bin"])
DIGESTS = "digests.json"  # in a cached folder
OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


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
            except Exception as error:  # the Hub's HTTP client has kinds of its own, as for a proxy's refusal
                if cached:
                    continue
                reason = "the Hub has no such model, refuses it or cannot be reached"
                if not isinstance(error, OSError | ValueError):  # whose texts blame the connection for anything
                    reason = f"the request to the Hub failed ({type(error).__name__}: {first_line(error)})"
                break
            has_tokenizer = any(folder.glob("*token*")) or any(folder.glob("vocab.*"))
            if any(folder.glob(weights[0])) and (has_tokenizer or not cached):
                return folder
    raise InputError(
        f"Cannot get the model {name!r}: {reason}. Check the name and the connection, or give a local folder."
    )


def add_backbone(name: str, source: Path, folder: Path) -> None:
    """Store a model in the run. A revision from the Hub never changes, so it is converted only for the first run."""
    if source.parent.name != "snapshots" or Path(name).exists():
        _stage(name, "", source, folder)
        return
    key = xxh3_64(f"{name} {source} {version('tunery')} {version('transformers')} {CONVERSION}".encode()).hexdigest()
    kept = user_cache_path("tunery") / "backbones" / f"{folder_name(name)}-{key}"
    if _fetch_cached(kept, folder):
        return
    _stage(name, source.name, source, folder)
    # The cache only saves time: it may be read-only or full, or another run may be filling it.
    with suppress(OSError), FileLock(f"{kept}.lock", timeout=0), replacing(kept) as draft:
        copy(folder, draft)
        write_json(draft / DIGESTS, _digests(folder))


def _fetch_cached(kept: Path, folder: Path) -> bool:
    """Whether the cache had the model whole. It is the copy that is checked, as the cache may change meanwhile."""
    try:
        with replacing(folder) as draft:
            recorded = read_json(kept / DIGESTS)
            copy(kept, draft)
            remove(draft / DIGESTS)
            if _digests(draft) != recorded:
                raise InputError(f"{kept} is damaged.")
    except (OSError, InputError):
        return False
    return True


def _digests(folder: Path) -> dict[str, str]:
    def digest(file: Path) -> str:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, xxh3_64).hexdigest()

    return {file.relative_to(folder).as_posix(): digest(file) for file in folder.rglob("*") if file.is_file()}


def check_backbone(folder: Path) -> None:
    """Name a file that is missing or cut short, before each trial fails on it. The weights are not read."""
    backbone = Backbone.load(folder)
    backbone.config()
    read_json(folder / "tokenizer.json")
    if (folder / "tokenizer_config.json").exists():  # word vectors have none
        read_json(folder / "tokenizer_config.json")
    if not backbone.graph.exists():
        tensor_names(folder / "model.safetensors")
    if backbone.word_head.exists():
        tensor_names(backbone.word_head)


def rename_old_weights(folder: Path) -> None:
    """Format 1 stored a checkpoint under its own names, of which the packed encoder cannot read the old ones."""
    file = folder / "model.safetensors"
    if not file.exists() or not any(name.endswith(tuple(OLD_NAMES)) for name in tensor_names(file)):
        return
    old = re.compile("|".join(f"{re.escape(name)}$" for name in OLD_NAMES))
    weights = {old.sub(lambda found: OLD_NAMES[found[0]], name): array for name, array in load_file(file).items()}
    with replacing(file) as draft:
        draft.write_bytes(save(weights, {"format": "pt"}))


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
        raise InputError(f"Cannot load the model {name!r}: {first_line(error)}. Choose another --model.") from error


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
            source, dtype=torch.float32, trust_remote_code=False, use_kernels=False, output_loading_info=True
        )
        return model, sorted(key for key in found["missing_keys"] if not key.startswith("pooler"))
    finally:
        logging.set_verbosity(verbosity)
