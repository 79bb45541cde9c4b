import pytest

import tiny
from tunery import InputError
from tunery.execution.tuning import task_rows
from tunery.pipeline.preparation import open_run, read_tasks
from tunery.store.run_folder import RunFolder
from tunery.sweep import load_sweep


@pytest.mark.parametrize("role", ["extras", "slices", "id"])
def test_a_resume_refuses_changed_cells_beside_the_inputs(role, tmp_path):
    sweep, frame = load_sweep(None, {"text": "text", role: "note"}), tiny.tickets(200).assign(note=range(200))
    for same in (frame, frame.assign(unused=1)):
        open_run(tmp_path, sweep, *read_tasks(sweep, {"data": same}))
    frame.loc[7, "note"] = 1000
    with pytest.raises(InputError, match="the cells of column 'note' differ"):
        open_run(tmp_path, sweep, *read_tasks(sweep, {"data": frame}))


def test_a_refit_gets_every_labelled_row_and_the_search_none_that_was_set_aside(planned, monkeypatch):
    monkeypatch.setattr("tunery.data.partition.MOST_HELD_OUT", 100)
    plan = planned(tiny.tickets(2000), families="ngram", refit=True)
    stored = RunFolder(plan.run.path).task()
    (searched,), (refitted,) = (task_rows(stored, plan.sweep, refit).folds for refit in (False, True))
    assert len(searched.train) == len(stored.data.frames["train"]) < 1500
    assert len(refitted.train) == 2000


@pytest.mark.parametrize(("classes", "folds"), [(3, 1), (60, 5)])
def test_with_few_rows_a_class_every_row_is_learnt_from(classes, folds, planned):
    frame = tiny.tickets(900).assign(label=[f"class {row % classes}" for row in range(900)])
    assert planned(frame, families="ngram").task.plan.folds == folds


def test_max_length_reaches_every_family_that_reads_tokens(planned):
    starts = planned(max_length=16).space.starts
    assert {(it.arm.family, it.config.get("max_length")) for it in starts} == {
        ("ngram", None),
        ("probe", 16),
        ("finetune", 16),
    }
