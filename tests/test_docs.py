"""The docs' commands work, and their links lead somewhere."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from typer.main import get_command

import tunery
from tunery.cli.app import app
from tunery.sweep import Sweep, load_sweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages' commands need a cluster, a download or a server, and have tests of their own.
WALK_THROUGH = ["README.md", "docs/commands.md", "docs/report.md", "docs/mlflow.md", "docs/compression.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tunery ")]


def test_the_commands_and_the_python_example_run_in_order(cli, tiny_model, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tunery.pipeline.preparation.default_models", lambda *_: [str(tiny_model())])
    monkeypatch.setattr("tunery.tracking.ui.serve_ui", lambda *_: None)  # it never returns; tests/tracking starts it
    for arguments in (it for page in WALK_THROUGH for it in commands(ROOT / page)):
        cli(*arguments, *["--trials", 2] * (arguments[0] == "run"))
    assert len(Path("predictions.csv").read_text().splitlines()) == 433

    monkeypatch.setattr("tunery.run", partial(tunery.run, families=["ngram"]), raising=False)
    exec(blocks(ROOT / "docs/commands.md", "python")[0])
    assert "['account', 'billing', 'delivery']" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_parses_and_every_sweep_and_link_holds(page, tmp_path):
    for name, *arguments in commands(page):
        get_command(app).commands[name].make_context(name, arguments)
    for text in blocks(page, "yaml"):
        (tmp_path / "sweep.yaml").write_text(text)
        assert load_sweep(tmp_path / "sweep.yaml", {}).each_task()
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_sweep_key_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    assert [key for key in Sweep.model_fields if not re.search(rf"[`\n]{key}[`:]", text)] == []
