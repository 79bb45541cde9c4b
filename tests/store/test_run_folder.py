import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tunery.common.errors import InputError
from tunery.store.run_folder import RunFolder, new_run, writing

KILLED = """
import os, signal, sys
from pathlib import Path
from tunery.store.run_folder import new_run
with new_run(Path(sys.argv[1]), {}, "task") as run:
    (run.path / "scratch").mkdir()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def is_private(path):
    return not path.stat().st_mode & 0o077


@pytest.mark.parametrize("exists", [False, True])
def test_a_run_folder_is_private_before_anything_is_in_it(exists, tmp_path):
    if exists:
        (tmp_path / "run").mkdir(0o755)
    with writing(tmp_path / "run"):
        assert is_private(tmp_path / "run")


def test_a_run_that_its_owner_has_shared_stays_shared(tmp_path):
    with new_run(path := tmp_path / "run", {}, "task") as run:
        assert is_private(path)
    path.chmod(0o750)
    with writing(path):
        run.save_sweep({})
    assert path.stat().st_mode & 0o777 == 0o750


def test_a_format_1_run_becomes_format_2_and_private_only_when_it_is_changed(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats/run-format-1.tar.gz") as stored:
        stored.extractall(tmp_path, filter="data")
    with writing(path := tmp_path / "run"):
        run = RunFolder(path)
        run.require_search()
        assert RunFolder(path).manifest["format"] == 1
        run.save_sweep(run.manifest["sweep"])
    assert RunFolder(path).manifest["format"] == 2 and is_private(path)


def test_a_killed_derived_run_gives_way_to_its_retry_and_a_finished_one_does_not(tmp_path):
    path = tmp_path / "out"
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="did not finish"):
        RunFolder(path).require_search()
    with new_run(path, {}, "task"):
        assert not (path / "scratch").exists()
        with pytest.raises(InputError, match="Another tunery"), new_run(path, {}, "task"):
            pass
    RunFolder(path).require_search()
    with pytest.raises(InputError, match="holds a run already"), new_run(path, {}, "task"):
        pass


@pytest.mark.parametrize("has_model", [False, True])
def test_an_interrupted_derived_run_is_kept_only_for_its_model(has_model, tmp_path):
    with pytest.raises(KeyboardInterrupt), new_run(tmp_path / "out", {}, "task") as run:
        if has_model:
            run.task().model.mkdir(parents=True)
        raise KeyboardInterrupt
    assert (tmp_path / "out").exists() == has_model


def test_another_tools_manifest_makes_no_run_folder(tmp_path):
    (tmp_path / "run.json").write_text("{")
    with pytest.raises(InputError, match="not a run folder"), writing(tmp_path):
        shutil.rmtree(tmp_path)
