"""One Ray node on loopback. `ray start` adds nodes only if they may listen on every interface."""

import json
import sys
import threading
from pathlib import Path

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.utils import write_ray_address

if __name__ == "__main__":
    # Unless its home holds this file, a head asks cloud metadata addresses which cloud it is on.
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()
    settings = json.loads(sys.argv[1])
    node = Node(RayParams(**settings), head="gcs_address" not in settings)
    # As `ray start` does. Without it a job would join whichever Ray it finds among this machine's processes.
    write_ray_address(node.gcs_address, settings["temp_dir"])
    Path("started.tmp").write_text(json.dumps({"id": node.node_id, "address": node.gcs_address}))
    Path("started.tmp").rename("started.json")
    threading.Event().wait()
