"""A trial that never returns does not hold the run."""

import time
from pathlib import Path

import pytest

import tiny
import tunery
from tunery.common.errors import RunFailed
from tunery.pipeline import supervision
from tunery.store.ledger import Ledger

PLUGIN = """
import time
from pathlib import Path

from tunery_trainables.families.ngram import Ngram


class Hangs(Ngram):
    def fit(self, train, validation, seed, deadline):
        if ({when}) and Path("{home}/armed").exists():
            Path("{home}/hanging").touch()
            time.sleep(3600)
        return super().fit(train, validation, seed, deadline)
"""


@pytest.fixture
def hanging_run(tmp_path, monkeypatch):
    """Runs a family that hangs under a condition. From then on, the supervisor's clock gains a minute per reading."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    tiny.tickets().to_csv("data.csv", index=False)
    Path("armed").touch()

    class Clock:
        gained = 0

        def time(self):
            self.gained += 60 * Path("hanging").exists()
            assert self.gained < 3000, "The hanging trial is waited for without limit."
            return time.time() + self.gained

    monkeypatch.setattr(supervision, "time", Clock())

    def run(name, when, **settings):
        Path(f"{name}.py").write_text(PLUGIN.format(when=when, home=tmp_path))
        return tunery.run("data.csv", families=[f"{name}:Hangs"], budget="10m", workers=1, out="run", **settings)

    return run


def states():
    return [trial.state for trial in Ledger(Path("run/ledger.jsonl")).trials()]


def test_a_first_trial_that_hangs_ends_the_run_with_an_error_and_it_resumes(hanging_run):
    with pytest.raises(RunFailed, match=r"first trial of data \(first_hangs:Hangs\) had not ended .* --out .*run"):
        hanging_run("first_hangs", "True", trials=1)
    assert states() == ["interrupted"]
    Path("armed").unlink()
    Path("hanging").unlink()
    hanging_run("first_hangs", "True", trials=1)
    assert states() == ["finished"]
    assert tunery.load("run").predict("late parcel") == ["delivery"]


@pytest.mark.parametrize(
    ("name", "when", "settings"),
    [
        ("later_hangs", "seed == 1", {"trials": 2}),
        ("refit_hangs", "validation[0] in train", {"trials": 1, "refit": True}),
    ],
)
def test_a_later_trial_or_a_refit_that_hangs_is_cut_off(hanging_run, name, when, settings):
    hanging_run(name, when, **settings)
    assert states() == ["finished", "interrupted"]
    assert tunery.load("run").predict("late parcel") == ["delivery"]
