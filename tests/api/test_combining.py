import json

import pytest
from sklearn.metrics import f1_score, log_loss

import tiny
import tunery
from commands import tunery_json
from tunery.api import combining


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run for each of three metrics, on the same rows."""
    home = tmp_path_factory.mktemp("metrics")
    rows = tiny.tickets(noise=0.3)
    rows.assign(label=rows.label.where(rows.label == "login", "other")).to_csv(home / "rows.csv", index=False)
    metrics = {it: {"metric": "f1", "positive": it} for it in ("login", "other")} | {"loss": {"metric": "log_loss"}}
    tasks = [{"name": name} | settings for name, settings in metrics.items()]
    sweep = {"data": "rows.csv", "tasks": tasks, "families": "ngram", "trials": 2, "folds": 2, "workers": 1}
    (home / "sweep.yaml").write_text(json.dumps(sweep))
    tunery_json("run", "sweep.yaml", "--out", "run", cwd=home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(combining, "mirror_once", lambda *_: None)
        yield {name: tunery.ensemble(home / "run", task=name, out=home / name) for name in metrics}


@pytest.mark.parametrize(("first", "second"), [("login", "loss"), ("loss", "login"), ("login", "other")])
def test_every_trial_of_a_merged_run_is_scored_by_its_one_metric(runs, tmp_path, first, second):
    task = tunery.ensemble(runs[first], runs[second], out=tmp_path / "merged").folder.task()
    targets, trials = task.data.problem.targets(task.selection_rows), task.trials()

    def score(targets, predictions):
        if first == "loss":
            return pytest.approx(log_loss(targets, predictions), abs=1e-4)
        return pytest.approx(f1_score(targets, predictions.argmax(axis=1), pos_label=0))

    assert len(trials) == 4
    for trial in trials:
        assert trial.score == score(targets, task.validation_predictions(trial))
        assert trial.fit_scores == [score(targets[fit.rows], fit.validation) for fit in task.stored_fits(trial)]
        assert (trial.adjusted_score < 0) == (first == "loss")
    assert [bool(trial.curve) for trial in trials] == [True, True, False, False]
