"""What people call their splits."""

import re

UNLABELLED = "unlabelled"
COLUMN = "split"  # in which a source with splits of its own names each row's
_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev", "development", "eval"], "validation"),
    **dict.fromkeys(["test", "testing", "holdout"], "test"),
    **dict.fromkeys(["unsup", "unsupervised", "unlabelled", "unlabeled"], UNLABELLED),
}


def split_of(name: str) -> str | None:
    """`validation` for `Dev`, and `test` for `test_matched` and `test-00000-of-00001`."""
    found = {_NAMES[word] for word in re.findall(r"[a-z]+", name.lower()) if word in _NAMES}
    return found.pop() if len(found) == 1 else None
