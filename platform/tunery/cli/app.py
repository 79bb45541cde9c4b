"""The list of commands."""

from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from tunery.cli import attention_command, run_command, submit_command
from tunery.cli import model_commands as models
from tunery.cli import run_folder_commands as runs

app = Typer(
    help="Labelled text in; out comes the best model that a time budget can buy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tunery {version('tunery')}")
        raise Exit


@app.callback()
def _own_flags(
    _: Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    pass


for command in (
    run_command.run,
    runs.leaderboard,
    runs.ensemble,
    runs.compress,
    models.evaluate,
    models.predict,
    models.export,
    attention_command.attention,
    models.promote,
    models.rollback,
    runs.report,
    runs.ui,
    runs.sync,
    submit_command.submit,
    run_command.schema,
):
    app.command()(command)
