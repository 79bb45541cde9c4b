"""The command that looks inside a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tunery.cli import options as shared


def attention(
    model: shared.ModelName,
    text: Annotated[str, Argument(metavar="TEXT", help="The row's text.")],
    pair: Annotated[str | None, Option(help="Its second text, or one option of a multiple choice.")] = None,
    span: Annotated[list[str] | None, Option(help="A marked word, or the filler of the text's blank.")] = None,
    member: Annotated[int | None, Option(help="Counted from 1. Default: the first fine-tuned one.")] = None,
    out: Annotated[Path, Option(help="The page to write.")] = Path("attention.html"),
    task: shared.TaskName = None,
    tracking_uri: shared.TrackingUri = None,
) -> None:
    """Write a BertViz page of where a fine-tuned member attends in one row."""
    from tunery.api import models
    from tunery.api.attention import attention_page
    from tunery.data.writing import output, protect

    loaded = models.load(model, task, tracking_uri)
    protect(models.files_of(loaded), out)
    page = attention_page(loaded, text, pair, span or (), member)
    with output(out) as file:
        file.write(page)
    print(out)
