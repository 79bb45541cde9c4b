"""Commands about finished runs."""

from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli import options as shared


def leaderboard(
    run: shared.RunPath,
    task: shared.TaskName = None,
    recipes: Annotated[bool, Option("--recipes", help="Print the ensemble's members as a sweep file.")] = False,
    as_json: shared.Json = False,
) -> None:
    """List a run's trials, the best first."""
    from tunery.api.results import Run
    from tunery.cli.printing import print_json, print_leaderboard

    opened = Run(run)
    if recipes:
        print(opened.recipes(task), end="")
    elif as_json:
        print_json({"trials": opened.trials(task)})
    else:
        print_leaderboard(opened, task)


def ensemble(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Run folders on the same rows.")],
    method: shared.Method = None,
    max_members: shared.MaxMembers = None,
    task: shared.TaskName = None,
    out: Annotated[str | None, Option(help="A new run folder for the result.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Build the ensemble again from stored predictions, in one run or across several."""
    from tunery.api import combining
    from tunery.cli.printing import print_run

    print_run(combining.ensemble(*runs, task=task, method=method, max_members=max_members, out=out), as_json)


@shared.reads_files
def compress(
    run: shared.RunPath,
    unlabelled: Annotated[str | None, Option(help="A file of more texts for the ensemble to answer.")] = None,
    model: Annotated[str | None, Option(help="The pretrained model to train. Default: the best member's.")] = None,
    onnx: Annotated[bool, Option("--onnx", help="Export it to ONNX with int8 weights.")] = False,
    budget: Annotated[str | None, Option(help="The most time for distilling. Default: 10m.")] = None,
    task: shared.TaskName = None,
    out: Annotated[str | None, Option(help="A new run folder for the result.")] = None,
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Distil a run's ensemble into one model, which is cheaper to serve."""
    arguments = shared.given(locals(), "as_json")
    from tunery.api import compressing
    from tunery.cli.printing import print_run

    print_run(compressing.compress(**arguments), as_json)


def report(run: shared.RunPath) -> None:
    """Write a run's HTML report, and print its path."""
    from tunery.report.page import write_report
    from tunery.store.run_folder import RunFolder

    print(write_report(RunFolder(run)))


def sync(run: shared.RunPath, tracking_uri: shared.TrackingUri = None) -> None:
    """Bring MLflow up to date with a run folder."""
    from tunery.store.run_folder import RunFolder
    from tunery.tracking.sync import catch_up

    print(f"MLflow's run {catch_up(RunFolder(run), tracking_uri)} is up to date.")


def ui(port: Annotated[int, Option(help="On loopback.")] = 5000, tracking_uri: shared.TrackingUri = None) -> None:
    """Open MLflow on the runs."""
    from tunery.tracking.ui import serve_ui

    serve_ui(tracking_uri, port)
