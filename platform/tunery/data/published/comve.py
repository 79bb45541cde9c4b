"""SemEval-2020 Task 4: commonsense validation and explanation (Wang, Liang, Jin, Wang, Zhu and Zhang)."""

from functools import partial

import pandas as pd

from tunery.data.published._downloads import Upstream
from tunery.data.published._task import PublishedTask, Submission

_ADDRESS = "wangcunxiang/SemEval2020-Task4-Commonsense-Validation-and-Explanation/"
_ADDRESS += "c55b1a9e6cb66997675f85073e17a9522cf38c2c/ALL data"
TRAIN = Upstream(
    "comve/train",
    f"{_ADDRESS}/Training  Data",
    {
        "subtaskA_answers_all.csv": "8a30a09dcfcdc536d03201bea976708dff3813691667a3c1a346af15bfabbc69",
        "subtaskA_data_all.csv": "e0f0dca581e92d6f97a819f44a3157058741e1c9dc92fd036f91bf3adf382215",
        "subtaskB_answers_all.csv": "ad35e57f7a696e16f577771a54951e1ad6c4b529ceba156264b2a936b30354f3",
        "subtaskB_data_all.csv": "12b1434468e6b1accb585d0da8b7f03c00b49540acbae387ceab43715307a998",
    },
)
DEV = Upstream(
    "comve/dev",
    f"{_ADDRESS}/Dev Data",
    {
        "subtaskA_dev_data.csv": "60f32177d667016e4ca2513fe75113f4e30b8336e3d3c5b8de4bcedfa53571bc",
        "subtaskA_gold_answers.csv": "405e8a28b1d79c19deb7855d44c46e9ac2e5d0d09dd2280476b21341fa492a95",
        "subtaskB_dev_data.csv": "a0b011dc2850c14da249312734ebbc2e09b599fc039778eda11b71934bfe20ea",
        "subtaskB_gold_answers.csv": "6df991c552e2ec20cb4b7e359901d9b9f187a3cbd22b28fc680f1414c041433e",
    },
)
TEST = Upstream(
    "comve/test",
    f"{_ADDRESS}/Test Data",
    {
        "subtaskA_gold_answers.csv": "a0fb5a54d788975168d87e058339aa490842e89c94d0719d2ca3016b47a39836",
        "subtaskA_test_data.csv": "801e49314f3d6b2dcb72f30cce58d1212b4d84c1fc9b7f1e1da27c6285a32814",
        "subtaskB_gold_answers.csv": "8dd0bcb627ba429654573f1ed34d2e26d34dee40f8d941c88b59ca064824f0ae",
        "subtaskB_test_data.csv": "ab6977ef414cce54c684c8b03c0bab0255c5e23d6e92b116216bd9812184a13d",
    },
)
TRIAL = Upstream(
    "comve/trial",
    f"{_ADDRESS}/Trial Data",
    {"taskA_trial_data.csv": "2e9086baa84565dea6990eb49159facc9ac48da7a6f379d5aa5259dbbd1c971d"},
)
_FILES = {
    "train": (TRAIN, "data_all", "answers_all"),
    "validation": (DEV, "dev_data", "gold_answers"),
    "test": (TEST, "test_data", "gold_answers"),
}


def _tables(subtask: str) -> dict[str, pd.DataFrame]:
    tables = {}
    for split, (upstream, data, answers) in _FILES.items():
        table = upstream.table(f"{subtask}_{data}.csv", ",")
        gold = upstream.table(f"{subtask}_{answers}.csv", ",", header=False).set_index("column1")["column2"]
        tables[split] = table.assign(label=table["id"].map(gold))
    return tables


def _tables_with_trial() -> dict[str, pd.DataFrame]:
    """The trial sentences are in no split. Without their labels, they serve for pseudo-labelling."""
    return _tables("subtaskA") | {"trial": TRIAL.table("taskA_trial_data.csv", ",")}


TASKS = [
    PublishedTask(  # the label is the sentence that is against common sense
        "comve-a",
        _tables_with_trial,
        {"options": ["sent0", "sent1"], "label": "label", "id": "id"},
        Submission("subtaskA_answers.csv", ("id",), ","),
    ),
    PublishedTask(
        "comve-b",
        partial(_tables, "subtaskB"),
        {"text": "FalseSent", "options": ["OptionA", "OptionB", "OptionC"], "label": "label", "id": "id"},
        Submission("subtaskB_answers.csv", ("id",), ","),
    ),
]
