"""A run as one self-contained HTML page."""

import time
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tunery.common.budget import spell
from tunery.data.wording import counted
from tunery.report import wording
from tunery.report.classes import Classes
from tunery.report.evaluation import Evaluation
from tunery.report.importance import FEWEST_TRIALS
from tunery.report.lengths import input_lengths
from tunery.report.search import Search
from tunery.report.verdict import verdict
from tunery.store.files import replacing
from tunery.store.run_folder import RunFolder
from tunery.store.summary import summarise
from tunery.store.task_folder import TaskFolder
from tunery_trainables.model import Model


def render(run: RunFolder, with_text: bool = True) -> str:
    """Without text, the page holds nothing from any row's cells but the names of the classes."""
    run.require_records()
    page = _templates().get_template("page.html")
    html = page.render(
        name=run.path.name,
        created=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.manifest["created"])),
        versions=run.manifest["versions"],
        summary=summarise(run),
        tasks=[_view(task) for task in run.tasks.values()],
        with_text=with_text,
    )
    return html.encode(errors="replace").decode()  # a file's name or an error may hold half a character


def write_report(run: RunFolder) -> Path:
    with replacing(run.report) as draft:
        draft.write_text(render(run), encoding="utf-8")
    return run.report


def _view(task: TaskFolder) -> dict[str, Any]:
    """What the templates know of a task. One without a model has no more than its search."""
    outcome = task.outcome()
    view = {"name": task.name, "folder": task, "outcome": outcome, "search": Search(task) if task.planned else None}
    if not outcome:
        return view
    model = Model(task.model)
    evaluation = Evaluation.of(task, model.blend, model.decision)
    return view | {
        "verdict": verdict(outcome),
        "blend": model.blend,
        "decision": model.decision,
        "evaluation": evaluation,
        "classes": Classes(evaluation) if model.problem.labels else None,
        "lengths": input_lengths(model, evaluation.examples),
    }


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tunery.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (wording.score, wording.percent, wording.setting, wording.clip, wording.excerpt, counted, spell)
    templates.filters |= {function.__name__: function for function in filters}
    templates.globals["FEWEST_TRIALS"] = FEWEST_TRIALS
    return templates
