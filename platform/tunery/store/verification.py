"""Proof that a model works, before it takes another's place."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copystat

import numpy as np

from tunery.common.errors import InputError
from tunery.store.backbones import check_backbone
from tunery.store.files import link, remove, tensor_names
from tunery.store.task_folder import TaskFolder
from tunery_trainables.errors import naming_damage
from tunery_trainables.model import Model

ATTEMPTS = 3  # to get hold of a model that is being replaced


def require_whole(model: Model, known_as: str | Path) -> None:
    """Check the model's files, which takes no torch and no plug-in. Errors call its folder `known_as`."""
    with _calling(model.folder, known_as):
        for member in model.manifest["members"]:
            for state in member["states"]:
                tensor_names(model.folder / state)
            if member["backbone"]:
                check_backbone(model.folder / member["backbone"])
        for file in model.folder.glob("*.npy"):
            with naming_damage(file):
                np.load(file, mmap_mode="r")


def require_working(model: Model, known_as: str | Path) -> Model:
    """The model, once every member has loaded and predicted."""
    require_whole(model, known_as)
    with _calling(model.folder, known_as), naming_damage(model.folder):
        predictions = model.predict_proba({name: ["a"] for name in model.columns.inputs})
        if not np.isfinite(predictions).all():
            raise ValueError("its predictions are not numbers")
    return model


@contextmanager
def pinned_model(task: TaskFolder) -> Iterator[Model]:
    """The task's model, loaded. Meanwhile `task.model` is a snapshot, which no other command can replace."""
    folder = task.model
    with tempfile.TemporaryDirectory(prefix="tunery-") as scratch:
        task.model = Path(scratch, folder.name)
        try:
            _snapshot(folder, task.model)
            with _calling(task.model, folder):
                task.require_outcome()
                model = Model(task.model)
            yield require_working(model, known_as=folder)
        finally:
            task.model = folder


def _snapshot(folder: Path, target: Path) -> None:
    """A model folder is only ever replaced whole, so one that is the same before and after was read whole."""
    for _ in range(ATTEMPTS):
        with suppress(FileNotFoundError):
            before = folder.stat()
            link(folder, target)
            copystat(folder, target)
            after = folder.stat()
            if (before.st_ino, before.st_ctime_ns) == (after.st_ino, after.st_ctime_ns):
                return
        remove(target)
        time.sleep(0.1)


@contextmanager
def _calling(folder: Path, name: str | Path) -> Iterator[None]:
    """A draft or a download is gone by the time that the user reads its path."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(str(folder), str(name))) from error
