"""What there is to train on."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

CGROUP_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

Node = dict[str, float]
"""Ray's resources: CPU, GPU and memory."""


@dataclass(frozen=True)
class Hardware:
    nodes: list[Node]  # those that an autoscaler may add too
    bfloat16: bool = False  # on the CPU

    @classmethod
    def local(cls, pretrained: bool) -> Self:
        node = {"CPU": local_cores(), "memory": free_memory()}
        if not pretrained:  # spares the import of torch
            return cls([node])
        import torch

        from tunery_trainables.encoders.precision import has_bfloat16

        return cls([node | {"GPU": torch.cuda.device_count()}], has_bfloat16(torch.device("cpu")))

    def total(self, resource: str) -> float:
        return sum(node.get(resource, 0) for node in self.nodes)

    def __str__(self) -> str:
        nodes = f"up to {len(self.nodes)} nodes with " if len(self.nodes) > 1 else ""
        gpus = f"{self.total('GPU'):.0f} GPU(s)" if self.total("GPU") else "no GPU"
        return f"{nodes}{self.total('CPU'):.0f} CPU core(s), {gpus}, {self.total('memory') / 1e9:.0f} GB free"


def local_cores() -> int:
    from joblib import cpu_count  # honours affinity and container quotas

    return cpu_count(only_physical_cores=True)


def free_memory() -> float:
    limits = [psutil.virtual_memory().available]
    for file in CGROUP_MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no container, or "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)
