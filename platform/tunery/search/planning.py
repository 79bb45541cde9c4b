"""What is decided for a task before its first trial: folds, models and the size of its rows."""

import math
from statistics import fmean

from tunery.common.errors import InputError
from tunery.data.labels import find_label
from tunery.data.published import default_metric
from tunery.data.task import TaskData
from tunery.search.placement import CORE_FLOPS, Placement
from tunery.search.space import Space, own_models, searched_families
from tunery.search.state import SearchState
from tunery.selection.metrics import get_metric
from tunery.store.task_folder import Plan, TaskFolder
from tunery.sweep import Task
from tunery_trainables.config import Workload
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.layouts import can_pack
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.errors import unknown
from tunery_trainables.examples import Example
from tunery_trainables.family import get_family

FEW_VALIDATION_ROWS = 100  # below this, one held-out split is too noisy to choose on
FEW_ROWS_A_CLASS = 25  # below this, a model that never learns from the validation rows is clearly worse
MOST_ROWS_IN_FOLDS = 2000  # beyond this, five fits cost more than those rows bring
SMALL_DATA_FOLDS = 5
TOKENS_PER_WORD = 1.4
SAMPLE = 300


def first_plan(settings: Task, data: TaskData) -> Plan:
    """A plan without models, which are added once the hardware is known."""
    name = settings.metric or (default_metric(data.published) if data.published else None)
    if settings.positive is not None:
        if (positive := find_label(settings.positive, data.problem)) is None:
            raise unknown("--positive class", settings.positive, data.problem.labels)
        settings = settings.model_copy(update={"positive": positive})
    metric = get_metric(name, data.problem, settings.positive)
    if settings.method == "vote" and not data.problem.probabilistic:
        raise InputError("Numbers cannot be voted on. Use method: average.")
    words = fmean(sum(len(text.split()) + 1 for texts in e.sequences() for text in texts) for e in sample(data))
    tokens = {"": words * TOKENS_PER_WORD}
    stored = settings.model_dump(exclude_unset=True)
    return Plan(stored, metric.name, _folds(settings, data), data.fingerprints(), {}, [], tokens)


def _folds(settings: Task, data: TaskData) -> int:
    # A validation file and a split by time are the user's own choice of what to select on.
    train, validation = len(data.frames["train"]), len(data.frames["validation"])
    few_a_class = train + validation < min(FEW_ROWS_A_CLASS * len(data.problem.classes), MOST_ROWS_IN_FOLDS)
    small = (validation < FEW_VALIDATION_ROWS or few_a_class) and not (data.own_validation or settings.time)
    wanted = settings.folds or (SMALL_DATA_FOLDS if small else 1)
    if wanted == 1:
        return 1
    if settings.time:
        raise InputError("Folds would train on rows newer than those they predict. Remove `folds` or `time`.")
    groups = len({example.group for split in ("train", "validation") for example in data.examples(split)})
    return min(wanted, groups)


def sample(data: TaskData) -> list[Example]:
    train = data.examples("train")
    return train[:: math.ceil(len(train) / SAMPLE)]


def named_models(settings: Task) -> tuple[list[str], bool]:
    """The models that a task names, and whether any family or recipe leaves the choice to the defaults."""
    users = [(family, own_models(own)) for family, own in searched_families(settings).items()]
    users += [(recipe.family, [recipe.model] if recipe.model else []) for recipe in settings.recipes]
    pretrained = [models for family, models in users if get_family(family).pretrained]
    needs_shared = not all(pretrained)
    shared = settings.models if needs_shared else []
    named = [*shared, *(model for models in pretrained for model in models)]
    return list(dict.fromkeys(named)), needs_shared and not settings.models


def measure(data: TaskData, backbone: Backbone, max_length: int) -> float:
    """Mean tokens per row."""
    rows = sample(data)
    tokens = tokenise(backbone, rows, max_length)
    return float(tokens.lengths.sum() / len(rows))


def space_of(task: TaskFolder, placement: Placement) -> Space:
    data, plan = task.data, task.plan
    workloads = {model: workload_of(task, placement, model) for model in (None, *plan.backbones)}
    return Space(
        task.settings,
        data.problem,
        data.examples("train"),
        plan.metric,
        plan.searched_models,
        workloads.__getitem__,
    )


def state_of(task: TaskFolder, space: Space, seconds: float = math.inf) -> SearchState:
    backbones = task.plan.backbones
    return SearchState(space, task.sizes(), backbones, task.max_members, task.trials(), seconds)


def workload_of(task: TaskFolder, placement: Placement, model: str | None) -> Workload:
    data, rows, folder = task.data, sample(task.data), task.plan.backbones.get(model or "")
    backbone = task.backbone(folder)
    return Workload(
        problem=data.problem,
        backbone=backbone,
        rows=task.sizes().train,
        tokens=task.plan.tokens[folder or ""],
        context_tokens=TOKENS_PER_WORD * fmean(len(" ".join(e.context).split()) * len(e.sequences()) for e in rows),
        spans=len(data.columns.spans),
        # A trial without a pretrained model gets no GPU.
        training_flops=placement.training_flops if model else CORE_FLOPS,
        prediction_flops=placement.prediction_flops if model else CORE_FLOPS,
        segments=len(rows[0].sequences()[0]),
        packed=backbone is not None and can_pack(backbone.config()),
    )
