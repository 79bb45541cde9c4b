import json

import jsonschema
import pytest

from tunery import InputError
from tunery.sweep import load_sweep


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "sweep.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_sweep(tmp_path / "sweep.yaml", flags)

    return load


@pytest.mark.parametrize(
    ("budget", "seconds"), [("90", 90), ("5m", 300), ("1h30m", 5400), ("2 min", 120), ("1.5H", 5400)]
)
def test_budgets(load, budget, seconds):
    assert load(f"budget: {budget}").seconds() == seconds


def test_a_trial_count_alone_has_no_time_limit(load):
    assert (load("data: a.csv").seconds(), load("trials: 3").seconds()) == (600, float("inf"))


def test_tasks_inherit_and_flags_override(load, tmp_path):
    text = "metric: mcc\ntrials: 9\ntasks:\n- data: a.csv\n- {data: b/c.csv, metric: accuracy, trials: 4}"
    tasks = load(text, trials=2).each_task()
    found = {name: (task.data, task.metric, task.trials) for name, task in tasks.items()}
    assert found == {"a": (str(tmp_path / "a.csv"), "mcc", 2), "c": (str(tmp_path / "b/c.csv"), "accuracy", 2)}


def test_splits_become_tasks(load):
    tasks = load("data: a.csv\nsplits: 2\nsplit_seed: 5").each_task()
    assert {name: task.split_seed for name, task in tasks.items()} == {"a.split1": 5, "a.split2": 6}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_type_and_save_it(load, encoding):
    sweep = load("label: geändert\r\npositive: no\r\nparameters: {learning_rate: 1e-5}\r\n".encode(encoding))
    assert (sweep.label, sweep.positive, sweep.parameters) == ("geändert", "no", {"learning_rate": 1e-5})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgett: 5m", "Did you mean 'budget'"),
        ("tasks: [{lable: x}]", "Did you mean 'label'"),
        ("budget: soon", "write a time such as"),
        ("trials: 0", "Bad trials 0"),
        ("trials: 1\ntrials: 2", "line 2 is not valid YAML"),
        ("data: [", "not valid YAML"),
        ("", "holds no settings"),
        ("tasks: [{data: x/a.csv}, {data: y/a.csv}]", "Two tasks are called 'a'"),
    ],
)
def test_a_bad_sweep_file_gets_one_line(load, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(text).each_task()
    assert "\n" not in str(refusal.value)


def test_the_json_schema_accepts_a_sweep_and_refuses_a_typo(cli):
    schema = json.loads(cli("schema").out)
    jsonschema.validate({"budget": "5m", "families": ["ngram"], "tasks": [{"data": "a.csv", "text": "body"}]}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"budgett": "5m"}, schema)
