"""A run as one self-contained HTML page."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from tunery.store.files import replacing
from tunery.store.run_folder import RunFolder
from tunery.verdict import verdict


def render(run: RunFolder, with_text: bool = True) -> str:
    """Without text, the page holds nothing from any row's cells but the names of the classes."""
    templates = Environment(loader=PackageLoader("tunery.report"), autoescape=True)
    verdicts = {name: verdict(outcome) for name, task in run.tasks.items() if (outcome := task.outcome())}
    return templates.get_template("page.html").render(verdicts=verdicts)


def write_report(run: RunFolder) -> Path:
    with replacing(run.report) as draft:
        draft.write_text(render(run), encoding="utf-8")
    return run.report
