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
from tunery.report.timeline import Timeline
from tunery.report.verdict import advice, verdict, why_chosen
from tunery.report.weaknesses import Weaknesses
from tunery.store.files import replacing
from tunery.store.review import machine_of
from tunery.store.run_folder import RunFolder
from tunery.store.summary import summarise
from tunery.store.task_folder import TaskFolder
from tunery_trainables.model import Model


def render(run: RunFolder, with_text: bool = True) -> str:
    """Without text, the page holds nothing from any row's cells but the names of the classes."""
    run.require_records()
    page = _templates().get_template("page.html")
    summary, trials = summarise(run), run.ledger.trials()
    outcomes, colours = {outcome["name"]: outcome for outcome in summary["tasks"]}, dict[str, str]()
    html = page.render(
        name=run.path.name,
        created=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.manifest["created"])),
        versions=run.manifest["versions"],
        summary=summary,
        tasks=[_view(task, outcomes.get(name), colours) for name, task in run.tasks.items()],
        colours=colours,
        timeline=Timeline(trials, summary["seconds"], machine_of(run)) if _has_own_clock(run) else None,
        with_text=with_text,
    )
    return html.encode(errors="replace").decode()  # a file's name or an error may hold half a character


def write_report(run: RunFolder) -> Path:
    with replacing(run.report) as draft:
        draft.write_text(render(run), encoding="utf-8")
    return run.report


def _has_own_clock(run: RunFolder) -> bool:
    """Whether its trials ran in it. Those of a run that was made from others have those runs' times."""
    trials = run.ledger.trials()
    is_planned = all(task.planned for task in run.tasks.values())
    return is_planned and bool(trials) and all(trial.started >= run.manifest["created"] for trial in trials)


def _view(task: TaskFolder, outcome: dict[str, Any] | None, colours: dict[str, str]) -> dict[str, Any]:
    """What the templates know of a task. One without a model has no more than its search."""
    search = Search(task, colours) if task.planned else None
    view = {"name": task.name, "folder": task, "outcome": outcome, "search": search}
    if not outcome:
        return view
    model = Model(task.model)
    evaluation = Evaluation.of(task, model.blend, model.decision)
    return view | {
        "verdict": verdict(outcome),
        "advice": advice(outcome),
        "why_chosen": why_chosen(outcome, task.metric.sign) if len(outcome["methods"]) > 1 else None,
        "weaknesses": Weaknesses.of(task, model, evaluation),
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
