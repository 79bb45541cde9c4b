"""A real Ray cluster on loopback. Each node is a process tree of its own, with its own home and folders."""

import contextlib
import json
import os
import secrets
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from commands import wait_until
from tracking.servers import PATH, free_ports, kill, running, wait_for
from tunery.execution.ray_start import PRIVATE, QUIET

HERE = Path(__file__).parent
LOGIN = PRIVATE | {"RAY_AUTH_TOKEN": secrets.token_hex(16)}
# A refused connection counts at once, so a dead node is soon noticed while a slow one is not given up.
HEALTH_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300, "health_check_timeout_ms": 30_000}


@contextlib.contextmanager
def ray_node(**settings):
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as short:  # holds sockets
        folder = Path(short)
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        own = dict.fromkeys(["HOME", "TMPDIR", "HF_HOME", "NODE_FOLDER"], short) | {"PATH": PATH, "PYTHONPATH": short}
        agent, metrics = free_ports(2)
        settings |= {"node_ip_address": "127.0.0.1", "temp_dir": short, "object_store_memory": 200 * 2**20}
        settings |= {"dashboard_agent_listen_port": agent, "metrics_export_port": metrics}
        settings |= {"min_worker_port": 0, "max_worker_port": 0}
        command = [sys.executable, "-P", HERE / "node.py", json.dumps(settings)]
        with running(command, folder / "log", cwd=folder, env=os.environ | QUIET | LOGIN | own) as process:
            wait_for(process, (folder / "started.json").exists)
            yield SimpleNamespace(folder=folder, process=process, **json.loads((folder / "started.json").read_text()))


@pytest.fixture(scope="package")
def started_head():
    (port,) = free_ports(1)
    dashboard = {"include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": port}
    with ray_node(num_cpus=0, num_gpus=0, _system_config=HEALTH_CHECKS, **dashboard) as head:
        head.url = f"http://127.0.0.1:{port}"
        yield head


@pytest.fixture
def head(started_head, monkeypatch, tmp_path):
    """It runs no trials. The test gets its token, and a working directory of its own."""
    for name, value in (LOGIN | {"RAY_TMPDIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return started_head


@pytest.fixture
def add_worker(head):
    def alive():
        token = {"Authorization": f"Bearer {LOGIN['RAY_AUTH_TOKEN']}"}
        nodes = requests.get(f"{head.url}/api/v0/nodes", headers=token).json()["data"]["result"]["result"]
        return sum(node["state"] == "ALIVE" for node in nodes)

    def add(cpus=1, gpus=0):
        node = stack.enter_context(ray_node(gcs_address=head.address, num_cpus=cpus, num_gpus=gpus))
        notes = node.folder / "trials.jsonl"
        notes.touch()
        node.trials = lambda: [json.loads(line) for line in notes.read_text().splitlines()]
        node.kill = lambda: kill(node.process)
        return node

    wait_until(lambda: alive() == 1)  # an earlier test's workers are gone
    with contextlib.ExitStack() as stack:
        yield add
