"""`tunery run`, whose flags are the keys of a sweep file."""

import json
from time import time as now
from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli import options as shared


def _about(panel: str, help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel=panel)


COLUMNS, SPLITS, SEARCH, PLACES = "More columns", "Splits", "Search", "Places"
Word = str | None
Words = list[str] | None
Count = int | None
Share = float | None


@shared.reads_files
def run(
    source: Annotated[str, Argument(metavar="DATA|SWEEP.yaml", help="Labelled rows, or a sweep file.")],
    label: shared.Label = None,
    text: shared.Text = None,
    budget: Annotated[Word, Option(help="Wall time, such as 90s or 1h. Default: 10m.")] = None,
    trials: Annotated[Count, Option(help="Stop after this many trials of a task.")] = None,
    metric: Annotated[Word, Option(help="What to optimise. Default: macro_f1.")] = None,
    models: Annotated[Words, Option("--model", help="A pretrained model: a Hub name or a folder.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what was understood, and stop.")] = False,
    as_json: shared.Json = False,
    pair: shared.Pair = None,
    options: Annotated[Words, _about(COLUMNS, "An option of a multiple choice.", "--option", "--options")] = None,
    spans: Annotated[Words, _about(COLUMNS, "A word to find in the text.", "--span", "--spans")] = None,
    before: Annotated[Word, _about(COLUMNS, "The context before the text.")] = None,
    after: Annotated[Word, _about(COLUMNS, "The context after the text.")] = None,
    id: Annotated[Word, _about(COLUMNS, "Identifies a row, also in a labels file.")] = None,
    slices: Annotated[Words, _about(COLUMNS, "Each value gets a score of its own.", "--slice", "--slices")] = None,
    labels: shared.Labels = None,
    extras: Annotated[Words, _about(COLUMNS, "A column that only training reads.", "--extra", "--extras")] = None,
    regression: Annotated[bool | None, _about(COLUMNS, "The label is a number.", "--regression")] = None,
    group: Annotated[Word, _about(SPLITS, "Rows with one value in this column stay in one split.")] = None,
    split: Annotated[Word, _about(SPLITS, "The column that says train, validation or test, or `none`.")] = None,
    time: Annotated[Word, _about(SPLITS, "A date column: the newest rows are held out.")] = None,
    time_format: Annotated[Word, _about(SPLITS, "The form of its dates, such as %d/%m/%Y.")] = None,
    validation: Annotated[Word, _about(SPLITS, "A file of validation rows.")] = None,
    test: Annotated[Word, _about(SPLITS, "A file of test rows, labelled or not.")] = None,
    unlabelled: Annotated[Word, _about(SPLITS, "A file of more rows, without labels.")] = None,
    validation_labels: Annotated[Word, _about(SPLITS, "A file with the validation rows' labels.")] = None,
    test_labels: Annotated[Word, _about(SPLITS, "A file with the test rows' labels.")] = None,
    validation_share: Annotated[Share, _about(SPLITS, "Default: 0.15.")] = None,
    test_share: Annotated[Share, _about(SPLITS, "Default: 0.15.")] = None,
    split_seed: Annotated[Count, _about(SPLITS, "The seed of the split.")] = None,
    near_duplicates: Annotated[bool | None, _about(SPLITS, "Keep them in one split. Default: yes.")] = None,
    max_rows: Annotated[Count, _about(SPLITS, "Train on a sample of at most this many rows.")] = None,
    folds: Annotated[Count, _about(SPLITS, "Cross-validation folds. Default: 5 for small data.")] = None,
    families: Annotated[Words, _about(SEARCH, "A family to search.", "--family")] = None,
    max_length: Annotated[Count, _about(SEARCH, "The most tokens that a model reads of a row. Default: 256.")] = None,
    positive: Annotated[Word, _about(SEARCH, "The positive class of the f1 metric.")] = None,
    method: shared.Method = None,
    max_members: shared.MaxMembers = None,
    refit: Annotated[bool | None, _about(SEARCH, "Train the members again on all rows.", "--refit")] = None,
    seed: Annotated[Count, _about(SEARCH, "The seed of search and training.")] = None,
    workers: Annotated[Count, _about(SEARCH, "Trials at once.")] = None,
    strict: Annotated[bool | None, _about(SEARCH, "Fail if any trial or model fails.", "--strict")] = None,
    out: Annotated[Word, _about(PLACES, "The run folder. The same command resumes it.")] = None,
    address: Annotated[Word, _about(PLACES, "A Ray cluster to join: HOST:PORT or auto.")] = None,
    tracking_uri: shared.TrackingUri = None,
    **reading: Any,
) -> None:
    """Search for the best models, and build an ensemble of them."""
    settings = shared.given(locals(), "source", "dry_run", "as_json")
    began = now()  # the budget includes these imports
    from tunery.api.launch import launch
    from tunery.cli.printing import print_json, print_run

    finished = launch(source, settings, began, dry_run, quiet=False)
    if not isinstance(finished, dict):
        print_run(finished, as_json)
    elif as_json:
        print_json(finished)


def schema() -> None:
    """Print the JSON Schema of sweep files, which gives editors completion."""
    from tunery.sweep import Sweep

    print(json.dumps(Sweep.model_json_schema(), indent=2))
