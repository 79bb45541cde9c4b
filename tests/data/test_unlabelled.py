import pandas as pd
import pytest

from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.data.task import TaskData
from tunery_trainables.errors import InputError


def texts(data, split="unlabelled"):
    return [example.segments[0] for example in data.examples(split)]


def test_unlabelled_rows_are_stored_without_labels_or_held_out_rows(labelled, write, tmp_path):
    table, new = labelled(["a", "b"] * 20), labelled(["a", "b"], seed=1)
    file = write("more.csv", pd.concat([table.assign(text=table["text"].str.upper()), new]).to_csv(index=False))
    data, without = (prepare(DataSettings(unlabelled=it), {"data": table}) for it in (file, None))
    assert (texts(data), texts(without)) == (new["text"].tolist(), [])
    assert [example.target for example in data.examples("unlabelled")] == [None, None]
    assert "Left out 40 unlabelled rows for occurring in a split." in data.notices
    assert data.fingerprints()["unlabelled"] != without.fingerprints()["unlabelled"]
    data.save(tmp_path / "rows")
    assert TaskData.load(tmp_path / "rows").examples("unlabelled") == data.examples("unlabelled")


def test_test_rows_are_kept_only_if_their_unlabelled_file_is_named(labelled):
    table, test = labelled(["a", "b"] * 20), labelled(["a", "b"] * 2, seed=1)

    def prepared(test, unlabelled):
        return prepare(DataSettings(), {"data": table, "test": test, "unlabelled": unlabelled})

    assert texts(prepared(test[["text"]], test[["text"]])) == test["text"].tolist()
    assert texts(prepared(test[["text"]][:3], test[["text"]])) == test["text"].tolist()[3:]
    with pytest.raises(InputError, match="no row that the splits lack"):
        prepared(test, test)


def test_pairs_of_one_class_take_the_other_from_validation(labelled, sentences):
    train = labelled(["same"] * 30).assign(other=sentences(30, 2))
    validation = labelled(["same", "different"] * 3, seed=1).assign(other=sentences(6, 3))
    data = prepare(DataSettings(pair="other", test_share=0), {"data": train, "validation": validation})
    assert data.problem.labels == ("different", "same")
    assert {example.target for example in data.examples("train")} == {1}
    with pytest.raises(InputError, match="only one class"):
        prepare(DataSettings(pair="other"), {"data": train})
