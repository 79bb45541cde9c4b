"""A lock on a registered model, for any number of machines, made of nothing but its tags.

MLflow has no compare-and-swap. So a contender sets a tag of its own and then reads all of them. Of two that do so,
the later reader sees both tags, so at most one finds itself alone. The others withdraw and try again.
"""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tunery.common.errors import RunFailed

PREFIX = "tunery.lock."
LEASE = 60  # seconds after which a claim counts as a killed holder's; a live one needs a few requests' time


@dataclass(frozen=True)
class Claim:
    client: MlflowClient
    name: str
    tag: str
    made: float

    def confirm(self) -> None:
        """Call before each write. Half of the lease is left for that write to arrive."""
        if self.tag not in _claims(self.client, self.name) or time.monotonic() - self.made > LEASE / 2:
            raise RunFailed(
                f"The change to {self.name} was held up for too long to be safe. Look at it, and try again."
            )


@contextmanager
def locked(client: MlflowClient, name: str) -> Iterator[Claim]:
    while True:
        _await_release(client, name)
        claim = Claim(client, name, PREFIX + uuid.uuid4().hex, time.monotonic())
        try:
            client.set_registered_model_tag(name, claim.tag, "held")
            if _claims(client, name) == {claim.tag}:
                yield claim
                return
        finally:
            with suppress(MlflowException):  # then it expires
                client.delete_registered_model_tag(name, claim.tag)
        _pause()


def _await_release(client: MlflowClient, name: str) -> None:
    """A claim's age is how long this process has watched it, so that no two clocks need to agree."""
    first_seen: dict[str, float] = {}
    while tags := _claims(client, name):
        for tag in tags:
            if time.monotonic() - first_seen.setdefault(tag, time.monotonic()) > LEASE:
                client.delete_registered_model_tag(name, tag)
        _pause()


def _claims(client: MlflowClient, name: str) -> set[str]:
    return {tag for tag in client.get_registered_model(name).tags if tag.startswith(PREFIX)}


def _pause() -> None:
    time.sleep(random.SystemRandom().uniform(0.05, 0.5))  # contenders that seeded Python alike must still part
