"""A model folder as an MLflow pyfunc that carries its own inference code."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

import tunery_trainables
from tunery_trainables.model import Model
from tunery_trainables.plugins import import_object

REQUIREMENTS = ["numpy", "pandas", "safetensors", "scikit-learn", "scipy", "tokenizers"]
NEURAL_REQUIREMENTS = ["torch", "transformers"]
MODEL_FOLDER = "artifacts/model"


def save_pyfunc(model: Model, scratch: Path) -> Path:
    members = model.manifest["members"]
    neural = any(member["backbone"] or member["family"] != "ngram" for member in members)
    requirements = REQUIREMENTS + NEURAL_REQUIREMENTS * neural
    mlflow.pyfunc.save_model(
        scratch / "pyfunc",
        python_model=str(Path(__file__).with_name("served.py")),
        artifacts={"model": str(model.folder)},
        code_paths=[str(_copy(package, scratch)) for package in _packages(model)],
        signature=_signature(model),
        # A local build such as 2.13.0+cpu is on no package index.
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in requirements],
    )
    return scratch / "pyfunc"


def _signature(model: Model) -> ModelSignature:
    kinds = {bool: "boolean", int: "long", float: "double", str: "string"}
    prediction = kinds[type(model.labels[0])] if model.labels else "double"
    probabilities = [ColSpec("float", f"probability_{label}") for label in model.problem.labels]
    inputs = Schema([ColSpec("string", name) for name in model.columns.inputs])
    return ModelSignature(inputs, Schema([ColSpec(prediction, "prediction"), *probabilities]))


def _packages(model: Model) -> list[Path]:
    """The inference code, and the modules of any plug-ins that the members name."""
    modules = [tunery_trainables]
    for member in model.manifest["members"]:
        for path in filter(None, (member["family"], member["config"].get("embedder"))):
            if ":" in path:
                import_object(path)
                modules.append(sys.modules[path.partition(":")[0].partition(".")[0]])
    places = [next(iter(getattr(module, "__path__", [module.__file__]))) for module in modules]
    return [Path(place) for place in dict.fromkeys(places)]


def _copy(code: Path, scratch: Path) -> Path:
    if code.is_file():
        return code
    return shutil.copytree(code, scratch / code.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
