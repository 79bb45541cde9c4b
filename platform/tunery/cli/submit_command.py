"""`tunery submit`: a sweep on a cluster, through Ray's Jobs API."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli import options as shared
from tunery.common.errors import InputError


def submit(
    address: Annotated[str, Option(envvar="RAY_API_SERVER_ADDRESS", help="The Jobs API, as http://HOST:8265.")],
    sweep: Annotated[Path | None, Argument(metavar="SWEEP.yaml", help="A sweep file.")] = None,
    tracking_uri: Annotated[str | None, Option(help="The MLflow server, as the cluster reaches it.")] = None,
    budget: Annotated[str | None, Option(help="Wall time, such as 90s or 1h.")] = None,
    trials: Annotated[int | None, Option(help="Stop after this many trials of a task.")] = None,
    out: Annotated[str | None, Option(help="The run folder on the head. The same command resumes it.")] = None,
    detach: Annotated[bool, Option("--detach", help="Print the job's id, and leave it running.")] = False,
    attach: Annotated[str | None, Option(metavar="JOB", help="Follow a job that was submitted earlier.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Run a sweep on a Ray cluster. Its model comes back through MLflow."""
    settings = shared.given(locals(), "address", "sweep", "out", "detach", "attach", "as_json")
    if (sweep is None) == (attach is None):
        raise InputError("Give either a sweep file to submit, or --attach JOB to follow one.")
    from tunery.cli.printing import print_json
    from tunery.cluster.jobs import Jobs
    from tunery.cluster.submission import submit_sweep
    from tunery.report.progress import Progress

    progress = Progress()
    jobs = Jobs(address)
    job = submit_sweep(jobs, sweep, settings, out, progress) if sweep else str(attach)
    how = f"Follow it with `tunery submit --attach {job} --address {jobs.address}`."
    if not detach:
        progress.say(f"Following the job {job}. Ctrl-C leaves it running.")
        try:
            summary = {"job": job} | jobs.follow(job, progress.say)
        except KeyboardInterrupt:
            progress.say(f"The job goes on. {how}")
            raise
        (print_json if as_json else _print_summary)(summary)
    else:
        progress.say(how)
        print_json({"job": job}) if as_json else print(job)


def _print_summary(summary: dict[str, Any]) -> None:
    from tunery.report.verdict import verdict

    for outcome in summary["tasks"]:
        print(f"{outcome['name']}:", *verdict(outcome), "", sep="\n")
    task = " --task TASK" if len(summary["tasks"]) > 1 else ""
    print(f"Run folder, on the head: {summary['run']}")
    print(f"Next: tunery promote runs:/{summary['mlflow_run_id']}{task} --name NAME --tracking-uri {summary['mlflow']}")
