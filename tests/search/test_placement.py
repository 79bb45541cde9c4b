from types import SimpleNamespace

import pytest

from tunery.execution import capacity
from tunery.pipeline.preparation import _model_memory
from tunery.search import hardware
from tunery.search.hardware import Hardware
from tunery.search.placement import Placement, Request
from tunery.search.space import Space
from tunery.sweep import Sweep, Task
from tunery_trainables.config import Workload
from tunery_trainables.examples import Example
from tunery_trainables.problems.classification import Classification

SMALL, LARGE = SimpleNamespace(weights_per_token=11e6), SimpleNamespace(weights_per_token=302e6)
GPU_NODE, LAPTOP = {"CPU": 8, "GPU": 1, "memory": 32e9}, {"CPU": 2, "memory": 16e9}


def test_trials_are_placed_by_what_they_need():
    placement = Placement.on(Hardware([GPU_NODE]), Sweep())
    assert [placement.request(backbone).gpus for backbone in (None, SMALL, LARGE)] == [0, 0.25, 1]
    assert Placement.on(Hardware([GPU_NODE]), Sweep(gpus_per_trial=0)).request(LARGE).gpus == 0


def test_a_share_of_a_gpu_cannot_span_two_cards():
    assert Request(1, 0.4).slots([{"CPU": 16, "GPU": 3}, {"CPU": 1, "GPU": 1}, LAPTOP]) == 7


def test_free_memory_limits_the_workers():
    machine = Hardware([{"CPU": 16, "memory": 8e9}])
    placement = Placement.on(machine, Sweep(), worker_memory=3e9)
    assert placement.slots(placement.request(LARGE), machine.nodes) == 2


def test_a_container_limits_the_memory(tmp_path, monkeypatch):
    (tmp_path / "limited").write_text("1000000\n")
    (tmp_path / "unlimited").write_text("max\n")
    monkeypatch.setattr(hardware, "CGROUP_MEMORY_LIMITS", [tmp_path / "unlimited", tmp_path / "limited"])
    assert hardware.free_memory() == 1e6


@pytest.mark.parametrize(("possible", "admitted"), [(1, 4), (5, 8)])
def test_trials_wait_only_where_an_autoscaler_can_add_nodes(monkeypatch, possible, admitted):
    monkeypatch.setattr(capacity, "live_nodes", lambda: [GPU_NODE])
    monkeypatch.setattr(capacity, "possible_nodes", lambda: [GPU_NODE] * possible)
    room = capacity.Capacity(Placement.on(Hardware([GPU_NODE]), Sweep()))
    assert [room.has_room([Request(1, 0.25)] * count) for count in (admitted - 1, admitted)] == [True, False]


def test_a_model_that_is_only_read_leaves_memory_for_more_workers(tiny_backbone):
    problem, rows = Classification(("a", "b")), [Example("", ("text",), target) for target in (0, 1)]
    workload = Workload(problem, tiny_backbone("masked-bert"), 1000, 10.0, 0.0, 0, 1e11, 1e11)

    def memory(*families):
        return _model_memory(Space(Task(families=list(families)), problem, rows, "accuracy", ["m"], lambda _: workload))

    assert memory("ngram") == 0 < memory("probe", "cloze") < memory("cloze", "finetune") / 2
