"""Every sweep file, run as the tasks of one real sweep, on tiny models and made-up rows of each task's layout."""

import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tiny
import tunery
from commands import tunery_json
from tunery.data import published
from tunery.search.space import Space
from tunery.store.run_folder import RunFolder
from tunery.sweep import Sweep, Task, dump_sweep, load_sweep
from tunery_trainables.config import Workload
from tunery_trainables.encoders.word_vectors import SUFFIXES
from tunery_trainables.examples import Example
from tunery_trainables.problems.classification import Classification

FILES = sorted((Path(__file__).parents[1] / "search_spaces").glob("*.yaml"))
SWEEPS = {file.stem: load_sweep(file, {}) for file in FILES}
STAND_INS = {"xlnet": "xlnet", "bigbird": "big_bird", "gpt2": "gpt2", "openai-gpt": "openai-gpt", "albert": "albert"}
LABELS = {
    "claire-a": ["IMPLAUSIBLE", "NEUTRAL", "PLAUSIBLE"],
    "claire-b": ["1.5", "3", "4.5"],
    "comve-b": ["A", "B", "C"],
    "unimplicit": ["KEEP_UNREVIS", "REQ_REVISION"],
}
# What the files leave to users: a function like ELMo's, and one like the Universal Sentence Encoder's.
EMBEDDERS = Task(
    name="embedders",
    data="cont2lex",
    sampler="grid",
    trials=2,
    families={"embedder": {"embedder": ["tiny:embed_words", "tiny:embed_texts"]}},
)


def made_up(layout, labels, rows, seed):
    """A table whose texts give the label away."""
    rng, records = random.Random(seed), []
    topics = [words.split() for words in tiny.TOPICS.values()]

    def text(topic):
        return " ".join(rng.sample(topics[topic], 2) + rng.sample(tiny.FILLERS, 3))

    for number in range(rows):
        target = number % len(labels)
        texts = [*layout.text, layout.pair, layout.before, layout.after, *layout.extras]
        record = {column: text(target) for column in filter(None, texts)}
        record |= {column: record[layout.text[0]].split()[n] for n, column in enumerate(layout.spans)}
        record |= {column: text(n == target) for n, column in enumerate(layout.options)}
        record |= {column: rng.choice("xy") for column in [*layout.slices, *layout.extras[:1]]}
        record |= dict.fromkeys(filter(None, [layout.id, layout.group]), f"{seed}-{number}")
        records.append(record | {layout.label: labels[target]})
    return pd.DataFrame(records)


def shrunk(task, name, folder, stand_in):
    """The task's own settings, but with little data, tiny models and short schedules."""
    known = published.named(task.data)
    layout = known.settings_under(task) if known else task.model_copy(update={"text": ["text"]})
    settings = task.model_dump(exclude_unset=True) | layout.model_dump(exclude_defaults=True)
    for seed, source in enumerate(["data", "validation", "test", *["unlabelled"] * bool(task.unlabelled)]):
        positives_only = source == "data" and "relevance" in task.data
        labels = ["1"] if positives_only else LABELS.get(task.data, ["0", "1"])
        settings[source] = str(folder / f"{name}-{source}.csv")
        made_up(layout, labels, 12 if seed else 24, seed).to_csv(settings[source], index=False)

    settings["models"] = list(dict.fromkeys(map(stand_in, task.models or ["bert"])))
    for recipe in settings.get("recipes", []):
        recipe |= {"model": stand_in(recipe["model"])} if recipe.get("model") else {}
    parameters = settings["parameters"] = task.parameters | {"spacy_pipeline": str(folder / "pipeline")}
    if "epochs" in parameters:
        parameters |= {"epochs": 2, "learning_rate": 1e-2, "pseudo_confidence": 0.5}
    is_listed = task.recipes or task.sampler == "grid"
    trials = task.trials if is_listed else len(task.families or "one")
    return settings | {"name": name, "trials": trials, "splits": 1, "seeds": min(task.seeds, 1 + (trials < 3))}


@pytest.fixture(scope="module")
def run(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    tiny.save_pipeline(folder / "pipeline")

    def stand_in(model):
        if model.endswith(SUFFIXES):
            return str(tiny.save_vectors(folder / f"{Path(model).name}.txt"))
        return str(tiny_model(next((it for part, it in STAND_INS.items() if part in model), "masked-bert")))

    tasks = {
        f"{file}-{name.removesuffix('.split1')}": task
        for file, sweep in SWEEPS.items()
        for name, task in sweep.each_task().items()
        if ".split" not in name or name.endswith(".split1")
    }
    settings = [shrunk(task, name, folder, stand_in) for name, task in (tasks | {"embedders": EMBEDDERS}).items()]
    (folder / "sweep.yaml").write_text(dump_sweep({"tasks": settings}))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "TUNERY_FLOAT32": "1"}
    tunery_json("run", "sweep.yaml", "--out", "run", cwd=folder, env=environment)
    return RunFolder(folder / "run")


def test_every_listed_trial_runs_and_none_fails(run):
    for name, task in run.tasks.items():
        trials = task.trials()
        assert [trial.error for trial in trials if trial.state in ("failed", "diverged")] == [], name
        assert len(trials) == task.settings.trials, name
        assert {trial.name for trial in trials if trial.name} == {recipe.name for recipe in task.settings.recipes}


def test_every_exported_model_repeats_its_test_predictions(run):
    for name, task in run.tasks.items():
        predicted = pd.DataFrame(tunery.load(task.model).predict_table(task.data.table("test")))
        numbers = predicted.select_dtypes("number").columns
        np.testing.assert_allclose(predicted[numbers], pd.read_csv(task.test_file)[numbers], atol=1e-4, err_msg=name)


def test_the_final_comve_system_averages_its_two_models(run):
    assert tunery.load(run.tasks["comve-paper-final-system"].model).blend.weights == (0.5, 0.5)


def test_one_sweep_has_every_published_task():
    assert sorted(SWEEPS["all-tasks"].each_task()) == published.names()


def test_the_default_file_says_what_a_bare_run_does(tiny_backbone):
    written = SWEEPS["default"]
    unset = {"data", "label", "metric", "budget", "families"}
    assert written.model_dump(exclude=unset) == Sweep().model_dump(exclude=unset)
    assert written.seconds() == Sweep().seconds()

    problem, rows = Classification(("a", "b")), [Example("", ("text",), target) for target in (0, 1)]
    workload = Workload(problem, tiny_backbone(), 1000, 10.0, 0.0, 0, 1e11, 1e11)

    def starts_and_domains(task):
        space = Space(task, problem, rows, "macro_f1", ["bert"], lambda _: workload)
        domains = [it | {"class_weights": type(it["class_weights"])} for it in (a.domains for a in space.arms.values())]
        return [start.config for start in space.starts], domains

    assert starts_and_domains(written) == starts_and_domains(Sweep())
