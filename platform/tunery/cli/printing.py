"""Results on standard output."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from tunery.api.results import Run
from tunery.common.terminal import printable
from tunery.report.verdict import advice, verdict
from tunery.store.summary import summarise
from tunery.tracking.links import how_to_open

if TYPE_CHECKING:
    from tunery.tracking.promotion import Promotion

TRIALS_AFTER_A_RUN = 10


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, indent=2))


def print_run(run: Run, as_json: bool) -> None:
    summary = summarise(run.folder)
    if as_json:
        print_json(summary)
        return
    for outcome in summary["tasks"]:
        if "compression" in outcome:
            _print_compression(outcome)
        else:
            print_leaderboard(run, outcome["name"], TRIALS_AFTER_A_RUN)
            print()
            _print_outcome(outcome)
        print("", *map(printable, verdict(outcome) + advice(outcome)), "", sep="\n")
    for repeat in summary["repeats"]:
        print("{name}: test {metric} {mean:.3f} ± {spread:.3f} over {splits} splits".format(**repeat))
    place = shlex.quote(str(run.path)) + (" --task TASK" if len(run.folder.tasks) > 1 else "")
    print(f"Run folder: {run.path}\nReport: {run.folder.report}")
    if summary["mlflow_run_id"] and (link := how_to_open(run.folder, summary["mlflow_run_id"])):
        print(f"MLflow: {link}")
    print(f"Next: tunery promote {place} --name NAME")


def print_leaderboard(run: Run, task: str | None, most: int | None = None) -> None:
    for folder in run.folder.chosen_tasks(task):
        trials = run.trials(folder.name)
        shown = [trial for rank, trial in enumerate(trials) if rank < (most or len(trials)) or trial["weight"]]
        print(f"{folder.name}: trials by validation {folder.plan.metric}, adjusted for class bias")
        _print_table(
            ["trial", "model", "state", "validation", "weight", "seconds", "parameters"],
            [
                [
                    trial["trial"],
                    trial["title"],
                    trial["state"] + (f" ({trial['extent']})" if trial["extent"] else ""),
                    _cell(trial["adjusted"]) + ("" if trial["spread"] is None else f" (fits ± {trial['spread']:.3f})"),
                    f"{trial['weight']:.2f}" if trial["weight"] else "",
                    round(trial["seconds"]),
                    " ".join(f"{name}={_short(value)}" for name, value in trial["config"].items()),
                ]
                for trial in shown
            ],
        )
        if any(trial["spread"] is not None for trial in shown):
            print("fits ±: the standard deviation over a trial's folds and seeds, before the adjustment")
        if len(shown) < len(trials):
            print(f"... and {len(trials) - len(shown)} more: see `tunery leaderboard`")


def print_scores(scores: dict[str, Any]) -> None:
    _print_table(["metric", "value"], [list(item) for item in scores.items()])


def print_promotion(promotion: "Promotion", as_json: bool) -> None:
    if as_json:
        print_json(asdict(promotion) | {"uri": promotion.uri})
    else:
        print(f"{printable(promotion.reason)}\n{promotion.uri} is version {promotion.version} in {promotion.registry}")


def _print_outcome(outcome: dict[str, Any]) -> None:
    single = outcome["best_single"]
    # The estimates are of the ways to choose, so they name no trial: a trial has its one score above.
    _print_table(
        [outcome["metric"], "estimate (selection, cross-validated)", "test"],
        [
            [f"the model ({outcome['method']})", outcome["validation"], outcome["test"]],
            ["always the best single trial", single["validation"], single["test"]],
        ],
    )
    if outcome["slices"]:
        columns = ["column", "value", "rows", "score", "baseline"]
        print()
        _print_table(columns, [[found[column] for column in columns] for found in outcome["slices"]])


def _print_compression(outcome: dict[str, Any]) -> None:
    models = {
        name.replace("_", " "): outcome["compression"][name] for name in ("ensemble", "best_single", "compressed")
    }
    _print_table(
        ["model", f"{outcome['judged_on']} {outcome['metric']}", "MB", "rows a second"],
        [
            [name, it["score"], f"{it['megabytes']:,.1f}", f"{it['rows_per_second']:,.0f}"]
            for name, it in models.items()
        ],
    )


def _print_table(header: list[str], rows: list[list[Any]]) -> None:
    lines = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else printable(" ".join(str(value).splitlines()))


def _short(value: Any) -> str:
    if isinstance(value, dict):
        return ":".join(map(_short, value.values()))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
