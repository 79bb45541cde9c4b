"""Everything that a sweep reads, gathered for a cluster that has neither this disk nor the Hub."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tunery.cluster.job import HUB_CACHE, PUBLISHED, SWEEP
from tunery.data import folders, published
from tunery.data.published._downloads import Upstream, data_folder
from tunery.data.settings import FILE_FIELDS, TABLE_FIELDS, ReadOptions, is_hub_name
from tunery.data.tables import is_local, read_table, source_splits
from tunery.store.backbones import download
from tunery.sweep import Sweep, Task

UNUSED_MODEL_FILES = {".h5", ".msgpack", ".ot", ".onnx", ".pt", ".pth"}  # other frameworks' weights, optimiser states


class Inputs:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.files: dict[str, Path] = {}  # by their names on the cluster, which are relative to the sweep file
        self.moved: dict[str, str] = {}  # each local path's name there

    def gather(self, sweep: Sweep, models: Iterable[str]) -> dict[str, Path]:
        for model in models:
            self._add_model(model)
        given = sweep.model_dump(exclude_unset=True, exclude={"out", "address", "tracking_uri"})
        shared = {key: given.pop(key) for key in list(given) if key in Task.model_fields}
        if given.get("tasks"):
            given["tasks"] = [self._with_tables(shared | {"name": None} | task) for task in given["tasks"]]
            given["name"] = sweep.name
        else:
            given |= self._with_tables(shared)
        (file := self.scratch / SWEEP).write_text(json.dumps(self._relocated(given)))
        return self.files | {SWEEP: file}

    def _add_model(self, name: str) -> None:
        source = download(name, announce=lambda: None)
        if source.is_file():  # word vectors
            self.files[self._move(source, "models")] = source
            return
        if Path(name).is_dir():
            place = self._move(source, "models")
        else:  # laid out as in the Hub's cache, so that it keeps its name and revision
            cached = f"{HUB_CACHE}/models--{name.replace('/', '--')}"
            place = f"{cached}/snapshots/{source.name}"
            (revision := self.scratch / source.name).write_text(source.name)
            self.files[f"{cached}/refs/main"] = revision
        unused = UNUSED_MODEL_FILES | ({".bin"} if any(source.glob("model*.safetensors")) else set())
        for file in source.iterdir():
            if file.is_file() and file.suffix not in unused and not file.name.startswith("."):
                self.files[f"{place}/{file.name}"] = file

    def _with_tables(self, task: dict[str, Any]) -> dict[str, Any]:
        for key in TABLE_FIELDS:  # data first, as a data set may bring the other two
            if task.get(key) and not is_local(task[key]) and is_hub_name(task[key]):
                task |= self._saved_splits(task, key)
        for source in filter(None, map(task.get, FILE_FIELDS)):
            if known := published.named(source):
                self.files |= {f"{PUBLISHED}/{it.relative_to(data_folder()).as_posix()}": it for it in _fetched(known)}
            elif Path(source).is_dir():
                place, files = self._move(Path(source), "data"), folders.files_in(Path(source))
                self.files |= {f"{place}/{file.relative_to(source).as_posix()}": file for file in files}
            else:
                self.files[self._move(Path(source), "data")] = Path(source)
        return task

    def _saved_splits(self, task: dict[str, Any], key: str) -> dict[str, str]:
        """A Hub data set as files."""
        parts = source_splits(task[key])
        wanted = {key: parts.get(key, parts["train"])}
        if key == "data":
            wanted |= {split: part for split, part in parts.items() if split != "train" and not task.get(split)}
        files = {}
        for split, part in wanted.items():
            folder = self.scratch / f"table{len(list(self.scratch.iterdir()))}"
            folder.mkdir()
            files[split] = str(folder / f"{Path(task[key]).name.replace(':', '-')}.parquet")
            read_table(part, ReadOptions()).to_parquet(files[split])
        return files

    def _move(self, path: Path, kind: str) -> str:
        # It keeps its own name, which tells a file's format and names a task.
        return self.moved.setdefault(str(path), f"./{kind}/{len(self.moved)}/{path.name}")

    def _relocated(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._relocated(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._relocated(item) for item in value]
        return self.moved.get(value, value) if isinstance(value, str) else value


def _fetched(task: published.PublishedTask) -> list[Path]:
    """This machine's files of the source that a published task comes from."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(f"{published.__name__}.")]
    (source,) = (module for module in modules if task in getattr(module, "TASKS", ()))
    upstreams = [value for value in vars(source).values() if isinstance(value, Upstream)]
    return [file for upstream in upstreams for file in upstream.present()]
