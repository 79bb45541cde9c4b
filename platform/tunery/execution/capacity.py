"""How much room the cluster has: now, and once its autoscaler has added all that it may."""

import time
from collections.abc import Iterable

import ray
from ray._private.state import state
from ray.util import placement_group, remove_placement_group

from tunery.search.hardware import Node
from tunery.search.placement import Placement, Request

UNLIMITED_GROUP = 100  # nodes, for a group that has no maximum


def live_nodes() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def possible_nodes() -> list[Node]:
    config = state.get_cluster_config()  # what Ray's own libraries read; None without an autoscaler
    groups = [group for group in config.node_group_configs if group.resources.get("CPU")] if config else []
    counts = [UNLIMITED_GROUP if group.max_count < 0 else group.max_count for group in groups]
    nodes: list[Node] = [dict(g.resources) for g, count in zip(groups, counts, strict=True) for _ in range(count)]
    return nodes or live_nodes()


def await_node(request: list[float]) -> None:
    """Ask for room for one trial, which wakes an autoscaler, and wait until there is some."""
    group = placement_group([{name: amount for name, amount in zip(("CPU", "GPU"), request, strict=True) if amount}])
    while not group.wait(timeout_seconds=10):
        print("Waiting for a node")
    remove_placement_group(group)


class Capacity:
    """The room for trials on the cluster."""

    def __init__(self, placement: Placement) -> None:
        self.placement, self.possible = placement, possible_nodes()
        self._live: list[Node] = []
        self._read = 0.0

    def slots(self, request: Request) -> int:
        """At least one, so that a trial can wait for a node to come back."""
        if time.monotonic() - self._read > 1:  # Tune asks ten times a second
            self._live, self._read = live_nodes(), time.monotonic()
        return max(1, self.placement.slots(request, self._live))

    def has_room(self, running: Iterable[Request]) -> bool:
        requests = list(running)
        slots = {request: self.slots(request) for request in set(requests)}
        # Only a waiting trial makes an autoscaler add a node, so while it can, as many may wait as run.
        can_grow = any(self.placement.slots(request, self.possible) > count for request, count in slots.items())
        load = sum(1 / slots[request] for request in requests)
        return load < 1 + can_grow - 1e-6 and len(requests) < (self.placement.workers or 2**31)
