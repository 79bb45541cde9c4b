"""A finished run of one n-gram trial, made in this process, for tests that need no search."""

import math
import random
import string

import numpy as np
import pandas as pd

import tunery
from tunery.pipeline.conclusion import conclude
from tunery.pipeline.preparation import open_run, read_tasks
from tunery.store.ledger import Trial
from tunery.store.task_folder import Fit
from tunery.sweep import load_sweep
from tunery_trainables.assembly import assemble


def trained(path, frame, test=None, **settings):
    sweep = load_sweep(None, {"families": "ngram", "folds": 1} | settings)
    run = open_run(path, sweep, *read_tasks(sweep, {"data": frame, "test": test}))
    task = run.task()
    train, validation, held_out = map(task.data.examples, ("train", "validation", "test"))
    family = assemble("ngram", {}, task.data.problem, None, "cpu")
    list(family.fit(train, validation, 0, math.inf))
    trial = Trial(task.name, 0, "ngram", None, {}, 0, state="finished", score=1.0, adjusted_score=1.0, fit_scores=[1.0])
    predictions = family.predict(validation), family.predict(held_out) if held_out else None
    task.save_fit(trial, Fit(0, 0, np.arange(len(validation)), *predictions, family.state()))
    task.ledger.record(trial)
    conclude(run, task)
    return tunery.Run(path)


def made_up(rows, classes="ab", seed=0, noise=0.2):
    """Unrelated texts of twenty made-up words. The first gives the label away, unless the row is noise."""
    rng = random.Random(seed)
    labels = [classes[row % len(classes)] for row in range(rows)]

    def text(label):
        cue = rng.choice(classes) if rng.random() < noise else label
        return " ".join([f"cue{cue * 3}", *("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(19))])

    return pd.DataFrame({"text": list(map(text, labels)), "label": labels})


def edited(frame):
    """Near-duplicates: each text with another last word."""
    return frame.assign(text=frame.text.str.rsplit(n=1).str[0] + " again")
