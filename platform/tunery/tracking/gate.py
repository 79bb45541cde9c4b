"""Whether a challenger may take an alias. Each check returns its evidence, or raises PromotionRefused."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tunery.common.errors import InputError, PromotionRefused
from tunery.data.labels import label_key
from tunery.data.prepare import labelled_examples
from tunery.data.seen import columns_with_group, group_column, groups_with_own, is_seen_by_any
from tunery.data.settings import ReadOptions
from tunery.data.wording import listing
from tunery.selection.estimates import Comparison, baseline, compare
from tunery.selection.intervals import TAIL
from tunery.selection.metrics import Metric, get_metric
from tunery.selection.resampling import deal_for_validation, leave_one_out, standard_error
from tunery_trainables.examples import Example
from tunery_trainables.model import Model

DEFAULT_MARGIN = 0.1  # wide enough for the interval of two equal models on a hundred rows
MEASURED_SHARE = 0.2  # of the margin: how much of a loss may be measured, and not just possible
LEAST_ROWS = 20
BLOCKS = 100  # of groups, for the jackknife
MOST_CLASSES_NAMED = 20
WAYS_OUT = "Give fresh labelled rows with --data, or use --force."


class Rows(NamedTuple):
    """Labelled rows in any form that can be read."""

    source: object
    label: str | list[str]
    options: ReadOptions
    labels: str | None = None
    groups: list[int] | None = None  # where the rows are a run's own, whose groups are known

    def examples(self, model: Model) -> list[Example]:
        columns = columns_with_group(model)
        found, _ = labelled_examples(self.source, columns, model.problem, self.label, self.options, self.labels)
        groups = self.groups or groups_with_own(found)
        return [it._replace(group=group) for it, group in zip(found, groups, strict=True)]


def beats_majority(challenger: Model, rows: Rows | None) -> str:
    """For the first holder of an alias. Without rows, the comparison made at the end of the run counts."""
    if rows:
        (examples,) = _clean(rows, [challenger])
        targets, groups = challenger.problem.truth(examples)
        guess = baseline(challenger.problem, targets)
        metric = _metric(challenger)
        found = compare(metric, targets, _inputs(metric, challenger, examples), guess, groups)
    else:
        found = _as_the_run_found(challenger)
    verdict = found.verdict("This model", challenger.problem.baseline_name)
    if found.low <= 0:
        raise PromotionRefused(f"{verdict} {WAYS_OUT}")
    return verdict


def _as_the_run_found(model: Model) -> Comparison:
    """On its test rows, or else cross-validated."""
    outcome = model.manifest["outcome"]
    found = Comparison(**outcome["against_majority"])
    if outcome["test"] is not None:
        return found
    if "compression" in outcome:
        raise PromotionRefused(f"This model was scored only on the rows that chose its teacher. {WAYS_OUT}")
    # Format 1 stored this comparison in-sample, beside the cross-validated score. Later, the two are equal.
    optimism = _metric(model).sign * (found.first - outcome["validation"])
    difference, low, high = (value - optimism for value in (found.difference, found.low, found.high))
    return replace(found, first=outcome["validation"], difference=difference, low=low, high=high)


def is_not_worse(challenger: Model, holder: Model, rows: Rows | None, margin: float) -> str:
    """Both models choose among the holder's classes, for the rows of those classes."""
    shared, added = _shared_columns(challenger, holder)
    if rows is None:
        raise PromotionRefused(f"The run has no labelled test rows to compare the two models on. {WAYS_OUT}")
    examples, holders_examples = _clean(rows, [challenger, holder])
    known = holder.problem.learnable(holder.problem.targets(holders_examples))
    if known.sum() < LEAST_ROWS:
        raise PromotionRefused(
            f"Too few clean rows: only {known.sum()} have one of the holder's classes, "
            f"and {LEAST_ROWS} are needed. {WAYS_OUT}"
        )
    targets, groups = challenger.problem.truth(examples)
    ours = challenger.predict_examples(examples)
    theirs = holder.predict_examples(holders_examples)

    def inputs(metric: Metric) -> tuple[np.ndarray, np.ndarray]:
        """In the challenger's columns. The holder gives the added classes no chance."""
        held = np.zeros_like(ours)
        held[:, shared] = metric.inputs(theirs, holder.decision)
        return metric.inputs(ours, challenger.decision), held

    metric, where = _metric(challenger), f"{known.sum():,} rows that neither has seen"
    first, second = (each[known] for each in inputs(metric))
    if not added:
        return judge(metric, targets[known], first, second, groups[known], margin, where)

    news = f"The challenger adds {listing(added, MOST_CLASSES_NAMED)}."
    columns = np.sort(shared)
    problem = replace(challenger.problem, labels=tuple(challenger.problem.labels[column] for column in columns))
    metric = get_metric(metric.name, problem, challenger.manifest["positive"])
    first, second = (_renormalised(each[:, columns]) for each in (first, second))
    try:
        renumbered = np.searchsorted(columns, targets[known])
        evidence = judge(metric, renumbered, first, second, groups[known], margin, f"{where}, of the shared classes")
        # That comparison cannot see an added class that takes the others' rows.
        accuracy = get_metric("accuracy", challenger.problem)
        judge(accuracy, targets, *inputs(accuracy), groups, margin, f"all {len(targets):,} rows that neither has seen")
    except PromotionRefused as refusal:
        raise PromotionRefused(f"{news} {refusal}") from None
    return f"{evidence} {news}"


def judge(
    metric: Metric,
    targets: np.ndarray,
    challenger: np.ndarray,
    holder: np.ndarray,
    groups: np.ndarray,
    margin: float = DEFAULT_MARGIN,
    where: str = "these rows",
) -> str:
    """The gate's decision, from what the metric reads of each model."""
    found = _paired(metric, targets, challenger, holder, groups)
    if metric.name == "rmse":  # its unit is the user's own
        margin *= found.second
    evidence = (
        f"On {where}, the challenger's {metric.name} is {found.first:.3f} and the holder's {found.second:.3f} "
        f"(gain {found.difference:+.3f}, 95% interval {found.low:+.3f} to {found.high:+.3f})."
    )
    if found.high < 0:
        raise PromotionRefused(f"The challenger is worse. {evidence} Use --force to promote it anyway.")
    if found.low < -margin:
        raise PromotionRefused(f"The challenger may be worse by over the margin of {margin:.3g}. {evidence} {WAYS_OUT}")
    if found.difference < -margin * MEASURED_SHARE:
        raise PromotionRefused(f"The challenger scores over {margin * MEASURED_SHARE:.3g} worse. {evidence} {WAYS_OUT}")
    return evidence


def _paired(
    metric: Metric, targets: np.ndarray, first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> Comparison:
    """A jackknife over groups, whose doubt comes only from the rows on which the two models differ.

    `compare` also allows for differences that the sample may have missed. That suits a claim to be better, but
    with many classes and few rows it finds that even a copy of a model may be far worse.
    """
    scores = metric(targets, first), metric(targets, second)
    gain = metric.sign * (scores[0] - scores[1]) + 0.0  # no negative zero
    blocks = deal_for_validation(groups, BLOCKS, np.random.default_rng(0), np.zeros(len(targets)))
    ours, theirs = (metric.on_subsets(targets, each, blocks, leave_one_out(blocks)) for each in (first, second))
    doubt = float(stdtrit(blocks.max(), 1 - TAIL)) * standard_error(ours - theirs)
    return Comparison(*scores, gain, gain - doubt, gain + doubt)


def _shared_columns(challenger: Model, holder: Model) -> tuple[list[int], list[str]]:
    """The challenger's column for each of the holder's, and the classes that it adds."""
    ours, theirs = ({label_key(label): label for label in model.problem.labels} for model in (challenger, holder))
    added = [label for key, label in ours.items() if key not in theirs]
    lost = [label for key, label in theirs.items() if key not in ours]
    if not holder.problem.is_of_same_kind(challenger.problem) or (not holder.problem.classes and (added or lost)):
        before, now = (listing(model.problem.labels) or "numbers" for model in (holder, challenger))
        raise PromotionRefused(f"The classes have changed from {before} to {now}. Use another name, or --force.")
    if lost:
        change = f"loses {listing(lost, MOST_CLASSES_NAMED)}"
        if added:
            change += f" and adds {listing(added, MOST_CLASSES_NAMED)}"
        raise PromotionRefused(f"The classes have changed: the challenger {change}. Use another name, or --force.")
    column_of = {key: column for column, key in enumerate(ours)}
    return [column_of[key] for key in theirs] or [0], added


def _renormalised(shares: np.ndarray) -> np.ndarray:
    shares = shares + np.finfo(shares.dtype).tiny  # an added class may have had all of a row's
    return shares / shares.sum(axis=1, keepdims=True)


def _clean(rows: Rows, models: list[Model]) -> list[list[Example]]:
    """Each model's view of the rows that none of them has seen."""
    views = [rows.examples(models[0])]
    if (column := group_column(models[0])) and not views[0][0].slices:
        raise PromotionRefused(
            f"These rows lack the column {column!r}, so those of groups that the model has seen cannot be left out. "
            "Add it, or use --force."
        )
    try:
        views += [rows.examples(model) for model in models[1:]]
    except InputError as error:
        raise PromotionRefused(f"The holder cannot read these rows. {error} {WAYS_OUT}") from None
    seen = is_seen_by_any(models, views)
    if (count := int((~seen).sum())) < LEAST_ROWS:
        raise PromotionRefused(
            f"Too few clean rows: only {count} of {len(seen):,} played no part in training or selection, "
            f"even through a near-duplicate or a group, and {LEAST_ROWS} are needed. {WAYS_OUT}"
        )
    return [[view[row] for row in np.flatnonzero(~seen)] for view in views]


def _inputs(metric: Metric, model: Model, examples: list[Example]) -> np.ndarray:
    return metric.inputs(model.predict_examples(examples), model.decision)


def _metric(model: Model) -> Metric:
    return get_metric(model.manifest["metric"], model.problem, model.manifest["positive"])
