"""Which model learns to imitate the ensemble, and with what settings."""

from typing import Any, NamedTuple

from safetensors.numpy import load_file

from tunery.common.errors import InputError
from tunery.store.ledger import Trial, best_first
from tunery.store.task_folder import TaskFolder
from tunery_trainables.assembly import own_parameters, rewriting
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.word_vectors import is_word_vectors
from tunery_trainables.families.finetune import typical_rate
from tunery_trainables.family import State, get_family

# The teacher's probabilities hold the class weights and the doubt already, and new rows do the work of dropout.
IMITATION = {
    "class_weights": 0.0,
    "label_smoothing": 0.0,
    "dropout": 0.0,
    "epochs": 2,
    "batch_size": 32,
    "schedule": "linear",
    "validate_every": None,
    "head": "random",
    "loss": "logistic",  # a hinge loss would read only the likeliest class
    "c": 30.0,
}


class Student(NamedTuple):
    """The model that learns to imitate an ensemble, and the weights that it starts from."""

    family: str
    config: dict[str, Any]
    start: State | None


def choose_parent(task: TaskFolder, members: list[Trial], model: str | None, onnx: bool) -> Trial | None:
    """The trial that the student grows out of. There is none for a model that the run has not fine-tuned."""
    kept = [trial for trial in best_first(task.trials()) if trial.usable and task.has_weights(trial)]
    if not (model or onnx):
        # A network can learn what the other members know. A linear model cannot.
        return next((it for it in kept if it in members and get_family(it.family).anytime), kept[0])
    tuned = [it for it in kept if get_family(it.family).is_tuned_classifier() and model in (None, task.model_name(it))]
    tuned = [it for it in tuned if not (onnx and is_word_vectors(task.backbone(it.backbone)))]  # type: ignore[arg-type]
    if not tuned and not model:
        raise InputError("--onnx needs a fine-tuned transformer, and the run has none. Name one to train with --model.")
    return min(tuned, key=lambda trial: trial not in members, default=None)


def grown_from(task: TaskFolder, parent: Trial) -> Student:
    config = rewriting(parent.config) | own_parameters(parent.family, parent.config | IMITATION)
    if not answers_in_own_classes(parent):
        return Student(parent.family, config, None)
    start = load_file(task.weights(parent)[0])
    if not config.get("tune_words"):  # a format-1 state lists its training rows' tokens regardless
        start.pop("facts.vocabulary", None)
    return Student(parent.family, config, start)


def newcomer(backbone: Backbone, leader: Trial, has_spans: bool) -> Student:
    """It reads its rows as the ensemble's leading member does."""
    length = {name: leader.config[name] for name in ("max_length", "truncation") if name in leader.config}
    tuning = {"learning_rate": typical_rate(backbone), "epochs": 3, "pooling": "spans" if has_spans else "cls"}
    return Student("finetune", rewriting(leader.config) | own_parameters("finetune", length | IMITATION | tuning), None)


def answers_in_own_classes(trial: Trial) -> bool:
    return not trial.config.get("finer_labels")
