"""Starting a private Ray, or joining a cluster, without a word to the outside world."""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.common.code_bundle import stage_code
from tunery.search.hardware import free_memory, local_cores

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
}
WORKERS = {
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TOKENIZERS_PARALLELISM": "false",  # each worker has its own cores
}
JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"  # set by the Jobs API


def driver_environment(scratch: Path, address: str | None, sweep: Mapping[str, Any] | None = None) -> dict[str, str]:
    """Ray reads these as it is imported, which is why the search runs in a process of its own.

    For a cluster, this also sets aside the code that its nodes will run: tunery and the sweep's plug-ins.
    """
    environment = {**os.environ, **QUIET, **TUNE, "PYTHONPATH": os.pathsep.join(map(_absolute, sys.path))}
    if address:
        if environment.get("RAY_ADDRESS") == "local":  # with it, `auto` would start a new and unguarded Ray
            del environment["RAY_ADDRESS"]
        if not _job_brings_code():
            stage_code(sweep or {}, scratch / "code")
        return environment | {"RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}  # or a variable that a job sets too is an error
    # Unless its home holds this file, Ray's head asks cloud metadata addresses which cloud it is on.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    environment.setdefault("XDG_CACHE_HOME", str(cache))  # where a plug-in's Hugging Face models are
    inherited = ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", JOB_CONFIG)
    own = {name: value for name, value in environment.items() if name not in inherited}
    return own | PRIVATE | WORKERS | {"HOME": str(scratch), "USERPROFILE": str(scratch)}


def start_ray(scratch: Path, address: str | None) -> None:
    import ray

    if address:
        code = {} if _job_brings_code() else {"working_dir": str(scratch / "code")}
        ray.init(address=address, runtime_env={"env_vars": WORKERS, **code})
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


def kill_group(leader: int) -> None:
    """End a driver process with all that its Ray has started."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _job_brings_code() -> bool:
    return "working_dir" in json.loads(os.environ.get(JOB_CONFIG, "{}")).get("runtime_env", {})


def _absolute(entry: str) -> str:
    return str(Path(entry).absolute())
