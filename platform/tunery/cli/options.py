"""Options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

RunPath = Annotated[str, Argument(metavar="RUN", help="A run folder.")]
ModelName = Annotated[str, Argument(metavar="MODEL", help="A run folder, a model folder or models:/NAME@ALIAS.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
TaskName = Annotated[str | None, Option(help="One task of a run that has several.")]
TrackingUri = Annotated[str | None, Option(help="MLflow's address. Default: the run's own, or tunery-runs/mlflow.db.")]
Alias = Annotated[str, Option(help="The alias in the registry.")]
Label = Annotated[list[str] | None, Option(help="The column to predict, by name or number. Repeat for one per class.")]
Labels = Annotated[str | None, Option(help="A second file with the labels, by id or by line.")]
Text = Annotated[list[str] | None, Option(help="A text column. Several are joined.")]
Pair = Annotated[str | None, Option(help="The column with the second text of a pair.")]
Method = Annotated[str | None, Option(help="The ensemble: auto, best, average, vote or greedy.")]
MaxMembers = Annotated[int | None, Option(help="The most models that prediction may run.")]

READING_FLAGS = {
    "delimiter": (str, "A character, `tab` or `none`."),
    "encoding": (str, "Such as cp1251."),
    "header": (bool, "Whether a row names the columns."),
    "quotes": (bool, "Whether quotes enclose cells."),
    "sheet": (str, "The sheet of a workbook."),
    "decimal": (str, "The decimal mark of a target."),
    "literal_labels": (bool, "Take each label as written, as one class."),
}
Command = TypeVar("Command", bound=Callable[..., None])


def reads_files(command: Command) -> Command:
    """Give a command the flags for an ambiguous file. They arrive in its `**reading`."""
    signature = inspect.signature(command)
    parameters = [it for it in signature.parameters.values() if it.kind != it.VAR_KEYWORD]
    for name, (kind, help) in READING_FLAGS.items():
        flag = Annotated[kind | None, Option(help=help, rich_help_panel="Reading a file that is ambiguous")]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def given(arguments: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """The arguments that the user gave, by the names that the API has for them too."""
    arguments = arguments | arguments.get("reading", {})
    return {
        name: value for name, value in arguments.items() if value is not None and name not in (*left_out, "reading")
    }
