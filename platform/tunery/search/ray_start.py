"""Starting a private Ray, or joining a cluster, without a word to the outside world."""

import os
import sys
from pathlib import Path

from tunery.search.hardware import Hardware, free_memory, local_cores

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # a head may report once even when opted out
    "HF_HUB_OFFLINE": "1",  # the models are already in the run folder
}
TUNE = {
    "TUNE_DISABLE_AUTO_INIT": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the ledger is the record
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the searcher admits only what can run
}
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, keeps Ray on loopback on Linux too
    "RAY_AUTH_MODE": "token",  # other users of this machine can reach loopback
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TOKENIZERS_PARALLELISM": "false",  # each worker has its own cores
}


def driver_environment(scratch: Path, address: str | None) -> dict[str, str]:
    """Ray reads these as it is imported, which is why the search runs in a process of its own."""
    environment = {**os.environ, **QUIET, **TUNE, "PYTHONPATH": os.pathsep.join(map(_absolute, sys.path))}
    if address:
        return environment
    # Unless its home holds this file, Ray's head asks cloud metadata addresses which cloud it is on.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    environment.setdefault("XDG_CACHE_HOME", str(cache))  # where a plug-in's Hugging Face models are
    inherited = ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "RAY_JOB_CONFIG_JSON_ENV_VAR")
    own = {name: value for name, value in environment.items() if name not in inherited}
    return own | PRIVATE | {"HOME": str(scratch), "USERPROFILE": str(scratch)}


def start_ray(scratch: Path, address: str | None) -> None:
    import ray

    if address:
        ray.init(address=address)
        return
    if Path.home() != scratch or not (scratch / "ray_bootstrap_config.yaml").exists():
        raise RuntimeError("A private Ray may start only in the environment of `driver_environment`.")
    ray.init(
        address="local",
        num_cpus=local_cores(),
        include_dashboard=False,
        object_store_memory=int(min(2e9, max(2e8, free_memory() / 5))),  # it only carries weights across
        _temp_dir=str(scratch),
    )


def node_resources() -> list[dict[str, float]]:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def cluster_hardware() -> Hardware:
    nodes = [node for node in node_resources() if node.get("CPU")]
    cores, gpus, memory = (sum(node.get(name, 0) for node in nodes) for name in ("CPU", "GPU", "memory"))
    return Hardware(int(cores), int(gpus), memory, nodes=max(1, len(nodes)))


def _absolute(entry: str) -> str:
    return str(Path(entry).absolute())
