"""A model's stored manifest, in today's format."""

from typing import Any

from tunery_trainables.problems.kinds import load_problem

FORMAT = 2


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """The files stay as they are. `format` still says which one they have."""
    if manifest["format"] == 1:
        # Its class offsets lie in the blend, so it goes on giving shifted probabilities and their argmax.
        manifest = manifest | {"decision": load_problem(manifest).default_decision().to_dict()}
    return manifest
