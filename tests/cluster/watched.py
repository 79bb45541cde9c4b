"""A family that notes where and with what it runs, and that can be held in the middle of a trial."""

import json
import os
import time
from pathlib import Path

import ray

import tunery
from tunery_trainables.families.ngram import Ngram


class Watched(Ngram):
    def fit(self, train, validation, seed, deadline):
        node = Path(os.environ["NODE_FOLDER"])
        facts = {"code": tunery.__file__, "gpus": ray.get_runtime_context().get_assigned_resources().get("GPU", 0)}
        with (node / "trials.jsonl").open("a") as notes:
            print(json.dumps(facts), file=notes)
        while (node / "hold").exists() and len((node / "trials.jsonl").read_text().splitlines()) > 1:
            time.sleep(0.1)
        yield from super().fit(train, validation, seed, deadline)


class WatchedPretrained(Watched):
    pretrained = True
