"""What a trial asks of Ray. Tune reuses a worker only for an equal request, so the requests are few."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from tunery.common.errors import InputError
from tunery.search.hardware import Hardware, Node
from tunery.sweep import Sweep
from tunery_trainables.encoders.backbone import Backbone

# Rates that training reaches, per second. They only seed the cost model, which measures the true ones.
CORE_FLOPS, GPU_FLOPS = 60e9, 20e12
BFLOAT16_CORE_FLOPS = 260e9, 140e9  # training, and prediction in float32
SCALING = 0.75  # a trial on n cores is n to this power times as fast
WIDEST = 16  # cores
DRIVER_MEMORY = 1.5e9  # Ray's own processes and the MLflow mirror
SMALL_MODEL = 50e6  # weights per token: anything below base size
SMALL_MODELS_SHARE = 0.25


class Request(NamedTuple):
    """The resources of one trial."""

    cpus: int
    gpus: float

    def slots(self, nodes: list[Node]) -> int:
        """How many such trials these nodes can run at once."""
        per_card = math.floor(1 / self.gpus) if self.gpus else 0
        by_gpus = [node.get("GPU", 0) * per_card if self.gpus else math.inf for node in nodes]
        return sum(int(min(node.get("CPU", 0) // self.cpus, most)) for node, most in zip(nodes, by_gpus, strict=True))


@dataclass(frozen=True)
class Placement:
    """How trials are sized on some hardware, and how fast they are expected to run there."""

    cpus: int
    gpus: float | None  # for a trial with a pretrained model; None goes by its size
    workers: int | None  # at most; None leaves it to the cluster's size
    training_flops: float
    prediction_flops: float

    @classmethod
    def on(cls, hardware: Hardware, sweep: Sweep, worker_memory: float = 0) -> Self:
        limits = [sweep.workers]
        if worker_memory and not sweep.address:
            limits.append(max(1, int((hardware.total("memory") - DRIVER_MEMORY) // worker_memory)))
        workers = min(filter(None, limits), default=None)
        if sweep.gpus_per_trial or (sweep.gpus_per_trial is None and hardware.total("GPU")):
            return cls(sweep.cpus_per_trial or 1, sweep.gpus_per_trial, workers, GPU_FLOPS, GPU_FLOPS / 2)
        # One core a trial does the most work, but a few quicker trials reach larger models in one budget.
        cores = int(min((node["CPU"] for node in hardware.nodes if node.get("CPU")), default=1))
        spare = cores // workers if workers and not sweep.address else 0
        cpus = sweep.cpus_per_trial or max(1, min(4, cores // 4), min(WIDEST, spare))
        training, prediction = BFLOAT16_CORE_FLOPS if hardware.bfloat16 else (CORE_FLOPS, CORE_FLOPS)
        return cls(cpus, 0, workers, training * cpus**SCALING, prediction * cpus**SCALING)

    def with_cpus(self, cpus: int) -> Self:
        gain = (cpus / self.cpus) ** SCALING
        training, prediction = self.training_flops * gain, self.prediction_flops * gain
        return replace(self, cpus=cpus, training_flops=training, prediction_flops=prediction)

    def request(self, backbone: Backbone | None) -> Request:
        if backbone is None:
            return Request(self.cpus, 0)
        if self.gpus is not None:
            return Request(self.cpus, self.gpus)
        return Request(self.cpus, SMALL_MODELS_SHARE if backbone.weights_per_token < SMALL_MODEL else 1)

    def slots(self, request: Request, nodes: list[Node]) -> int:
        return min(request.slots(nodes), self.workers or 2**31)

    def check(self, backbone: Backbone | None, hardware: Hardware) -> None:
        """Ray would wait for ever for a request that no node can meet."""
        request = self.request(backbone)
        if not request.slots(hardware.nodes):
            raise InputError(
                f"A trial needs {request.cpus} CPU core(s) and {request.gpus:g} GPU(s) on one node, and there is no "
                f"such node ({hardware}). Lower cpus_per_trial or gpus_per_trial, or add a node."
            )
