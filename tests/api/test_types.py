"""The typed API and the flags say the same as the one schema."""

import inspect
import re
from importlib.metadata import version

import pytest
from typer.main import get_command

import tunery
from tunery.api.types import ReadKeys, Summary, SweepKeys, TaskResult, TrialResult
from tunery.cli.app import app
from tunery.cli.options import READING_FLAGS
from tunery.data.settings import ReadOptions
from tunery.sweep import Sweep
from tunery_trainables.model import Model


def test_every_sweep_key_is_a_typed_keyword():
    assert set(SweepKeys.__annotations__) == {*Sweep.model_fields, "model"} - {"data"}
    assert list(ReadKeys.__annotations__) == list(READING_FLAGS) == list(ReadOptions.model_fields)


@pytest.mark.parametrize("name", ["run", "evaluate", "predict", "promote", "compress"])
def test_every_command_that_reads_a_file_has_the_reading_flags(name):
    assert {parameter.name for parameter in get_command(app).commands[name].params} >= set(READING_FLAGS)


def test_no_signature_that_users_call_has_any():
    calls = [it for name in tunery.__all__ if inspect.isfunction(it := getattr(tunery, name))]
    calls += [it for name, it in vars(tunery.Run).items() if inspect.isfunction(it) and not name.startswith("_")]
    calls += [Model.predict, Model.predict_proba, Model.labels.fget]
    assert len(calls) > 14
    assert [call.__name__ for call in calls if re.search(r"\bAny\b", inspect.getsource(call).partition(":\n")[0])] == []


def test_results_have_the_keys_of_their_types(finished):
    run = tunery.Run(finished.path)
    assert set(run.summary()) == set(Summary.__annotations__)
    assert set(run.summary()["tasks"][0]) >= TaskResult.__required_keys__
    assert set(run.trials()[0]) == set(TrialResult.__annotations__)


def test_the_version_is_printed(cli):
    assert cli("--version").out == f"tunery {version('tunery')}\n"
