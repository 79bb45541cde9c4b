"""Commands about models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli import options as shared

Data = Annotated[str, Argument(metavar="DATA", help="A file, or a data set's name.")]


@shared.reads_files
def evaluate(
    model: shared.ModelName,
    data: Data,
    label: shared.Label = None,
    labels: shared.Labels = None,
    text: shared.Text = None,
    pair: shared.Pair = None,
    task: shared.TaskName = None,
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Score a model on labelled rows."""
    arguments = shared.given(locals(), "model", "task", "tracking_uri", "as_json")
    from tunery.api import models
    from tunery.cli.printing import print_json, print_scores

    scores = models.evaluate(models.load(model, task, tracking_uri), **arguments)
    (print_json if as_json else print_scores)(scores)


@shared.reads_files
def predict(
    model: shared.ModelName,
    data: Data,
    out: Annotated[Path | None, Option(help="The CSV file to write. Default: standard output.")] = None,
    text: shared.Text = None,
    pair: shared.Pair = None,
    submission: Annotated[bool, Option("--submission", help="Write a published task's official format.")] = False,
    task: shared.TaskName = None,
    tracking_uri: shared.TrackingUri = None,
    **reading: Any,
) -> None:
    """Write the input's columns, a prediction and each class's probability, as CSV."""
    arguments = shared.given(locals(), "model", "task", "tracking_uri", "submission", "out")
    from tunery.api import models

    write = models.write_submission if submission else models.predict_file
    write(models.load(model, task, tracking_uri), out=out, **arguments)


def export(
    model: shared.ModelName,
    out: Annotated[Path, Option(help="The new folder to write.")],
    member: Annotated[int | None, Option(help="One member of an ensemble, counted from 1.")] = None,
    task: shared.TaskName = None,
    tracking_uri: shared.TrackingUri = None,
) -> None:
    """Write a single fine-tuned model as an ordinary Hugging Face folder."""
    from tunery.api import exporting, models

    print(exporting.export(models.load(model, task, tracking_uri), out, member))


@shared.reads_files
def promote(
    run: Annotated[str, Argument(metavar="RUN", help="A run folder, or runs:/RUN_ID from `tunery submit`.")],
    name: Annotated[str, Option(help="The model's name in MLflow's registry.")],
    alias: shared.Alias = "champion",
    data: Annotated[str | None, Option(help="Labelled rows to compare on. Default: the run's test rows.")] = None,
    label: shared.Label = None,
    labels: shared.Labels = None,
    margin: Annotated[float | None, Option(help="How much worse the model might be. Default: 0.1.")] = None,
    force: Annotated[bool, Option("--force", help="Promote without a comparison.")] = False,
    task: shared.TaskName = None,
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Register a run's model in MLflow, and give it an alias if it is not worse than the holder."""
    arguments = shared.given(locals(), "run", "task", "as_json")
    from tunery.cli.printing import print_promotion
    from tunery.store.run_folder import RunFolder
    from tunery.tracking import promotion

    print_promotion(promotion.promote(run if run.startswith("runs:") else RunFolder(run), task, **arguments), as_json)


def rollback(
    name: Annotated[str, Argument(metavar="NAME", help="The model's name in MLflow's registry.")],
    alias: shared.Alias = "champion",
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
) -> None:
    """Give an alias back to the version that held it before."""
    from tunery.cli.printing import print_promotion
    from tunery.tracking import promotion

    print_promotion(promotion.rollback(name, alias, tracking_uri), as_json)
