"""A task's result in plain words."""

from typing import Any

from tunery.selection.estimates import Comparison


def verdict(outcome: dict[str, Any]) -> list[str]:
    """The headline first."""
    metric, rows = outcome["metric"], outcome["rows"]
    if outcome["test"] is None:
        basis = (
            "On validation, which chose its teacher" if "compression" in outcome else "Estimated by cross-validation"
        )
        lines = [f"There are no labelled test rows. {basis}, {metric} is {outcome['validation']:.3f}."]
    else:
        low, high = outcome["interval"]
        lines = [f"Test {metric} is {outcome['test']:.3f} (95% interval {low:.3f} to {high:.3f}, {rows:,} rows)."]
    if outcome["too_few_rows"]:
        lines.append("That is too few rows to tell how good the model is. Label more rows before relying on it.")
    elif (majority := Comparison(**outcome["against_majority"])).low <= 0:
        lines.append(majority.verdict("the model", "a constant guess"))
    if "compression" in outcome:
        against = Comparison(**outcome["compression"]["against_source"])
        lines.append(against.verdict("the compressed model", "the one that it was made from"))
    elif [member["trial"] for member in outcome["members"]] == [outcome["best_single"]["trial"]]:
        lines.append("No ensemble was clearly better on validation than the best single model, so that is the model.")
    elif outcome["against_best_single"]:
        lines.append(Comparison(**outcome["against_best_single"]).verdict("the ensemble", "the best single model"))
    if outcome["refitted"]:
        lines.append("The members were then trained on held-out rows too. These scores are from before the refit.")
    return [line[0].upper() + line[1:] for line in lines]


def advice(outcome: dict[str, Any]) -> list[str]:
    """Whether to search on, from a task of a run's summary. A second line is the command."""
    if not (outlook := outcome.get("outlook")):
        return []
    if not outlook["command"]:
        return [outlook["reason"]]
    how = "To go on (a budget counts the time already spent):" if outlook["budget"] else "To go on:"
    return [f"{outlook['reason']} {how}", outlook["command"]]


def why_chosen(outcome: dict[str, Any], sign: int) -> str:
    """Why the method won, though others may have scored more. The first that was compared is the one to beat."""
    scores, chosen = outcome["methods"], outcome["method"]
    first = next(iter(scores))
    if chosen not in scores:
        return "One trial scored as well as the ensembles, and is quicker."
    lead = max(sign * (score - scores[chosen]) for score in scores.values())
    if chosen != first and scores[chosen] == scores[first]:
        reason = f"It scored the same as the first in line ({first}) with fewer members."
    elif chosen != first:
        reason = f"Compared row by row, it clearly beat the first in line ({first})."
    else:
        reason = "It is the first in line of the methods that were allowed, and no other clearly beat it."
    if lead < 0.0005:
        return reason
    return f"{reason} Another leads it by {lead:.3f}, which on these rows may be chance."
