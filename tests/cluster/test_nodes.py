import json
import os
from pathlib import Path

import pytest

import tiny
import tunery
from commands import command, wait_until
from tracking.servers import ROOT, listening_hosts, running, wait_for
from tunery.store.run_folder import RunFolder

WITH_PLUGIN = {"PYTHONPATH": str(Path(__file__).parent)}


def sweep_on(head, **settings):
    tiny.tickets().to_csv("tickets.csv", index=False)
    Path("sweep.yaml").write_text(json.dumps({"data": "tickets.csv", "out": "run"} | settings))
    arguments = command("run", "sweep.yaml", "--address", head.address)
    return running(arguments, Path("log").absolute(), env=os.environ | WITH_PLUGIN)


def test_a_node_joins_and_another_dies_in_the_middle_of_a_trial(head, add_worker):
    first = add_worker()
    (first.folder / "hold").touch()
    with sweep_on(head, families="watched:Watched", trials=5) as sweep:
        wait_for(sweep, lambda: len(first.trials()) == 2)  # one has finished, and the second is held
        second = add_worker()
        wait_for(sweep, second.trials)
        assert set().union(*(listening_hosts(node.process) for node in (head, first, second))) == {"127.0.0.1"}
        first.kill()
        wait_until(lambda: sweep.poll() is not None)
        assert sweep.returncode == 0, sweep.log.read_text()

    run = tunery.Run("run")
    trials = run.folder.ledger.trials()
    assert [trial.state for trial in trials] == ["finished"] * 5
    assert {trial.node for trial in trials} == {first.id[:8], second.id[:8]}
    assert len(second.trials()) == 4  # the held one again, but not the finished one
    assert not any(Path(trial["code"]).is_relative_to(ROOT) for trial in second.trials())  # it ran the code it was sent
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(WITH_PLUGIN["PYTHONPATH"])
        scores = tunery.evaluate(run.model, run.folder.task().data.table("test"))
    assert scores["macro_f1"] == pytest.approx(run.summary()["tasks"][0]["test"])


def test_trials_get_their_share_of_a_logical_gpu(head, add_worker, tiny_model):
    worker = add_worker(gpus=1)
    recipes = [{"name": name, "family": f"watched:{name}"} for name in ("Watched", "WatchedPretrained")]
    with sweep_on(head, recipes=recipes, models=str(tiny_model()), trials=2, gpus_per_trial=0.5) as sweep:
        assert sweep.wait(300) == 0, sweep.log.read_text()
    assert [(trial.state, trial.gpus) for trial in RunFolder("run").ledger.trials()] == [
        ("finished", 0),
        ("finished", 0.5),
    ]
    assert sorted(trial["gpus"] for trial in worker.trials()) == [0, 0.5]
