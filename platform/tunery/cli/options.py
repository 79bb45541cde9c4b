"""Options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

READING = "Reading a file that is ambiguous"

RunPath = Annotated[str, Argument(metavar="RUN", help="A run folder.")]
ModelName = Annotated[str, Argument(metavar="MODEL", help="A run folder, a model folder or models:/NAME@ALIAS.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
TaskName = Annotated[str | None, Option(help="One task of a run that has several.")]
TrackingUri = Annotated[str | None, Option(help="MLflow's address. Default: tunery-runs/mlflow.db.")]
Alias = Annotated[str, Option(help="The alias in the registry.")]
Label = Annotated[str | None, Option(help="The column to predict, by name or number.")]
Labels = Annotated[str | None, Option(help="A second file with the labels, by id or by line.")]
Text = Annotated[list[str] | None, Option(help="A text column. Several are joined.")]
Pair = Annotated[str | None, Option(help="The column with the second text of a pair.")]
Method = Annotated[str | None, Option(help="The ensemble: auto, best, average, vote or greedy.")]
MaxMembers = Annotated[int | None, Option(help="The most models that prediction may run.")]

Delimiter = Annotated[str | None, Option(help="A character, `tab` or `none`.", rich_help_panel=READING)]
Encoding = Annotated[str | None, Option(help="Such as cp1251.", rich_help_panel=READING)]
Header = Annotated[bool | None, Option(help="Whether a row names the columns.", rich_help_panel=READING)]
Quotes = Annotated[bool | None, Option(help="Whether quotes enclose cells.", rich_help_panel=READING)]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.", rich_help_panel=READING)]
Decimal = Annotated[str | None, Option(help="The decimal mark of a target.", rich_help_panel=READING)]


def given(arguments: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """The arguments that the user gave, by the names that the API has for them too."""
    return {name: value for name, value in arguments.items() if value is not None and name not in left_out}
