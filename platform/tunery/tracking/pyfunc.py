"""A model folder as an MLflow pyfunc that carries its own inference code."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType
from xxhash import xxh3_64

from tunery.common.code_bundle import copy_module, index_package, plugin_modules
from tunery.common.environment import environment
from tunery.store.files import read_json, write_json
from tunery_trainables.assembly import requirements
from tunery_trainables.encoders.backbone import FACTS
from tunery_trainables.family import get_family
from tunery_trainables.model import MANIFEST, Model

REQUIREMENTS = ["numpy", "pandas", "safetensors", "scikit-learn", "scipy", "tokenizers"]
NEURAL_REQUIREMENTS = ["torch", "transformers"]
MODEL_FOLDER = "data/model"
INFERENCE = "tunery_trainables"


def save_pyfunc(model: Model, scratch: Path) -> Path:
    members, saved = model.manifest["members"], scratch / "pyfunc"
    plugins = list(dict.fromkeys(module for member in members for module in plugin_modules(member)))
    package = copy_module(INFERENCE, scratch)
    for name in ("served.py", "payloads.py"):
        shutil.copy(Path(__file__).with_name(name), package)
    if not plugins:  # they import the package by its usual name
        package = _rename_by_content(package)
    own = [copy_module(module, scratch) for module in plugins if not index_package(module)]
    # MLflow would copy project files from the working directory, and ask for an example, which would be a row.
    with environment({"MLFLOW_UV_AUTO_DETECT": "false"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            saved,
            loader_module=f"{package.name}.served",
            data_path=str(model.folder),
            code_paths=[str(path) for path in (package, *own)],
            signature=_signature(model),
            pip_requirements=_requirements(members, plugins),
        )
    write_json(saved / MODEL_FOLDER / MANIFEST, shareable(model.manifest))
    for file in (saved / MODEL_FOLDER).glob(f"backbones/*/{FACTS}"):
        write_json(file, _without_paths(read_json(file)))
    return saved


def shareable(manifest: dict[str, Any]) -> dict[str, Any]:
    """Without the slices, whose values are cells of the user's rows, and without this machine's paths."""
    outcome = _without_paths(manifest["outcome"] | {"slices": []})
    return manifest | {"outcome": outcome}


def _without_paths(value: Any) -> Any:
    """A model that was given as a folder keeps only the folder's name."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _rename_by_content(package: Path) -> Path:
    """Python imports a name once, and each version in a process must run the code that it came with."""
    sources = {file: file.read_bytes() for file in sorted(package.rglob("*.py"))}
    name = f"{INFERENCE}_{xxh3_64(b''.join(sources.values())).hexdigest()[:12]}"
    for file, source in sources.items():
        file.write_bytes(source.replace(INFERENCE.encode(), name.encode()))
    return package.rename(package.with_name(name))


def _requirements(members: list[dict[str, Any]], plugins: list[str]) -> list[str]:
    names = list(REQUIREMENTS)
    # A plug-in may use whatever tunery itself installs, without saying so.
    if plugins or any(get_family(member["family"]).needs_torch() for member in members):
        names += NEURAL_REQUIREMENTS
    names += filter(None, map(index_package, plugins))
    names += [name for member in members for name in requirements(member["family"], member["config"])]
    # A local build such as 2.13.0+cpu is on no package index.
    return [f"{name}=={version(name).partition('+')[0]}" for name in dict.fromkeys(names)]


def _signature(model: Model) -> ModelSignature:
    kinds = {bool: "boolean", int: "long", float: "double", str: "string"}
    prediction = kinds[type(model.labels[0])] if model.labels else "double"
    probabilities = [ColSpec("float", f"probability_{label}") for label in model.problem.labels]
    # As "string", MLflow would refuse a batch whose texts are all missing or all look like numbers.
    # `served` and `payloads` make up for what it does to columns of any type.
    inputs = Schema([ColSpec(AnyType(), name) for name in model.columns.inputs])
    return ModelSignature(inputs, Schema([ColSpec(prediction, "prediction"), *probabilities]))
