import time
from itertools import count
from types import SimpleNamespace

import pytest

import tiny
from tunery.budget import Budget
from tunery.preparation import add_models, open_run, read_tasks
from tunery.progress import Progress
from tunery.search.hardware import Hardware
from tunery.search.planning import space_of
from tunery.sweep import load_sweep


@pytest.fixture
def planned(tiny_model, tmp_path):
    """A run folder as it is just before Ray starts."""
    numbers = count()

    def planned(frame=None, validation=None, **settings):
        sweep = load_sweep(None, {"models": [str(tiny_model())]} | settings)
        tasks = read_tasks(sweep, {"data": tiny.tickets() if frame is None else frame, "validation": validation})
        run = open_run(tmp_path / str(next(numbers)), sweep, *tasks)
        hardware = Hardware([{"CPU": 2, "memory": 16e9}])
        placement = add_models(run, sweep, hardware, Budget(600, time.time()), Progress(quiet=True))
        return SimpleNamespace(run=run, task=run.task(), sweep=sweep, space=space_of(run.task(), placement))

    return planned
