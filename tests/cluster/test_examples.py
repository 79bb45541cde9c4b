import subprocess

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from tracking.servers import ROOT


@pytest.fixture
def launcher():
    """With Ray's defaults filled in, which calls no cloud."""
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


def test_the_launcher_file_meets_rays_schema(launcher):
    validate_config(launcher)
    workers = launcher["available_node_types"]
    assert workers.pop(launcher["head_node_type"])["resources"] == {"CPU": 0}
    assert all(it["resources"]["GPU"] and it["min_workers"] < it["max_workers"] for it in workers.values())
    assert any("InstanceMarketOptions" in worker["node_config"] for worker in workers.values())


def test_it_opens_no_port_and_installs_no_nightly_build(launcher):
    assert all(node["node_config"]["SecurityGroupIds"] for node in launcher["available_node_types"].values())
    assert launcher["provider"]["use_internal_ips"]
    assert "0.0.0.0" not in str(launcher) and "ray-wheels" not in str(launcher)


def test_the_other_examples_parse():
    subprocess.run(["bash", "-n", ROOT / "examples/slurm.sh"], check=True)
    assert yaml.safe_load((ROOT / "examples/kuberay.yaml").read_text())["kind"] == "RayJob"
