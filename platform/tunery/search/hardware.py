"""What there is to train on, and how one trial is placed on it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from tunery.sweep import Sweep

# Rates that training reaches, per second. They only seed the cost model, which measures the true ones.
CORE_FLOPS, BFLOAT16_CORE_FLOPS, GPU_FLOPS = 60e9, 200e9, 20e12
CGROUP_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
DRIVER_MEMORY = 1.5e9  # Ray's own processes and the MLflow mirror


@dataclass(frozen=True)
class Hardware:
    cores: int
    gpus: int
    memory: float  # free bytes
    bfloat16: bool = False  # on the CPU
    nodes: int = 1

    @classmethod
    def local(cls, pretrained: bool) -> Self:
        if not pretrained:  # spares the import of torch
            return cls(local_cores(), 0, free_memory())
        import torch

        from tunery_trainables.precision import has_bfloat16

        return cls(local_cores(), torch.cuda.device_count(), free_memory(), has_bfloat16(torch.device("cpu")))

    def __str__(self) -> str:
        nodes = f"{self.nodes} nodes with " if self.nodes > 1 else ""
        gpus = f"{self.gpus} GPU(s)" if self.gpus else "no GPU"
        return f"{nodes}{self.cores} CPU core(s), {gpus}, {self.memory / 1e9:.0f} GB free"


@dataclass(frozen=True)
class Placement:
    """The one resource shape of a sweep's trials: Tune reuses a worker only for an equal request."""

    threads: int
    gpus: float
    workers: int | None  # at most; None leaves it to the cluster's size
    training_flops: float
    prediction_flops: float

    @classmethod
    def on(cls, hardware: Hardware, sweep: Sweep, worker_memory: float = 0) -> Self:
        limits = [sweep.workers]
        if worker_memory and not sweep.address:
            limits.append(max(1, int((hardware.memory - DRIVER_MEMORY) // worker_memory)))
        workers = min(filter(None, limits), default=None)
        if hardware.gpus and sweep.gpus_per_trial:
            return cls(1, sweep.gpus_per_trial, workers, GPU_FLOPS, GPU_FLOPS / 2)
        # One thread a trial does the most work, but a few quicker trials reach larger models in one budget.
        per_node = max(1, hardware.cores // hardware.nodes)
        threads = max(1, min(4, per_node // 4), 0 if sweep.address else per_node // (workers or per_node))
        speed = threads**0.8
        training = BFLOAT16_CORE_FLOPS if hardware.bfloat16 else CORE_FLOPS
        return cls(threads, 0, workers, training * speed, CORE_FLOPS * speed)

    def slots(self, nodes: list[dict[str, float]]) -> int:
        """How many trials can run at once on nodes with these resources."""
        fitting = sum(
            int(min(node.get("CPU", 0) / self.threads, node.get("GPU", 0) / self.gpus if self.gpus else 1e9))
            for node in nodes
        )
        return min(fitting, self.workers or fitting)


def local_cores() -> int:
    from joblib import cpu_count  # honours affinity and container quotas

    return cpu_count(only_physical_cores=True)


def free_memory() -> float:
    limits = [psutil.virtual_memory().available]
    for file in CGROUP_MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)
