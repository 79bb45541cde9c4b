"""Whether a challenger may take an alias. Each check returns its evidence, or raises PromotionRefused."""

from typing import Any, NamedTuple

import numpy as np

from tunery.common.errors import InputError, PromotionRefused
from tunery.data.labels import label_key
from tunery.data.prepare import labelled_examples
from tunery.data.seen import is_seen
from tunery.data.settings import ReadOptions
from tunery.data.wording import listing
from tunery.selection.estimates import Comparison, baseline, compare
from tunery.selection.metrics import Metric, get_metric
from tunery_trainables.examples import Example
from tunery_trainables.model import Model

DEFAULT_MARGIN = 0.1  # wide enough for the interval of two equal models on a hundred rows
MEASURED_SHARE = 0.2  # of the margin: how much of a loss may be measured, and not just possible
LEAST_ROWS = 20
WAYS_OUT = "Give fresh labelled rows with --data, or use --force."


class Rows(NamedTuple):
    """Labelled rows in any form that can be read."""

    source: Any
    label: str
    options: ReadOptions
    labels: str | None = None
    groups: list[int] | None = None  # where the rows are a run's own, whose groups are known

    def examples(self, model: Model) -> list[Example]:
        found, _ = labelled_examples(self.source, model.columns, model.problem, self.label, self.options, self.labels)
        return (
            [it._replace(group=group) for it, group in zip(found, self.groups, strict=True)] if self.groups else found
        )


def beats_majority(challenger: Model, rows: Rows | None) -> str:
    """For the first holder of an alias. Without rows, the comparison made at the end of the run counts."""
    if rows:
        (examples,) = _clean(rows, [challenger])
        targets, groups = challenger.problem.truth(examples)
        guess = baseline(challenger.problem, targets)
        metric = _metric(challenger)
        found = compare(metric, targets, _inputs(metric, challenger, examples), guess, groups)
    else:
        found = Comparison(**challenger.manifest["outcome"]["against_majority"])
    verdict = found.verdict("This model", challenger.problem.baseline_name)
    if found.low <= 0:
        raise PromotionRefused(f"{verdict} {WAYS_OUT}")
    return verdict


def is_not_worse(challenger: Model, holder: Model, rows: Rows | None, margin: float) -> str:
    theirs, ours = ([label_key(label) for label in model.problem.labels] for model in (holder, challenger))
    if type(holder.problem) is not type(challenger.problem) or set(theirs) != set(ours):
        before, now = (listing(model.problem.labels) or "numbers" for model in (holder, challenger))
        raise PromotionRefused(f"The classes have changed from {before} to {now}. Use another name, or --force.")
    if rows is None:
        raise PromotionRefused(f"The run has no labelled test rows to compare the two models on. {WAYS_OUT}")
    examples, holders_examples = _clean(rows, [challenger, holder])
    metric, (targets, groups) = _metric(challenger), challenger.problem.truth(examples)
    held = _inputs(metric, holder, holders_examples)[:, [theirs.index(label) for label in ours] or [0]]
    found = compare(metric, targets, _inputs(metric, challenger, examples), held, groups)
    margin *= found.second if metric.name == "rmse" else 1  # its unit is the user's own
    evidence = (
        f"On {len(examples):,} rows that neither has seen, the challenger's {metric.name} is {found.first:.3f} and "
        f"the holder's {found.second:.3f} (gain {found.difference:+.3f}, 95% interval {found.low:+.3f} to "
        f"{found.high:+.3f})."
    )
    if found.high < 0:
        raise PromotionRefused(f"The challenger is worse. {evidence} Use --force to promote it anyway.")
    if found.low >= -margin and found.difference < -margin * MEASURED_SHARE:
        raise PromotionRefused(f"The challenger scores over {margin * MEASURED_SHARE:.3g} worse. {evidence} {WAYS_OUT}")
    if found.low < -margin:
        raise PromotionRefused(f"The challenger may be worse by over the margin of {margin:.3g}. {evidence} {WAYS_OUT}")
    return evidence


def _clean(rows: Rows, models: list[Model]) -> list[list[Example]]:
    """Each model's view of the rows that none of them was trained or selected on."""
    views = [rows.examples(models[0])]
    try:
        views += [rows.examples(model) for model in models[1:]]
    except InputError as error:
        raise PromotionRefused(f"The holder cannot read these rows. {error} {WAYS_OUT}") from None
    seen = np.any([is_seen(m, v) for v, m in zip(views, models, strict=True)], axis=0)
    if (count := int((~seen).sum())) < LEAST_ROWS:
        raise PromotionRefused(
            f"Too few clean rows: only {count} of {len(seen):,} played no part in training or selection, "
            f"and {LEAST_ROWS} are needed. {WAYS_OUT}"
        )
    return [[view[row] for row in np.flatnonzero(~seen)] for view in views]


def _inputs(metric: Metric, model: Model, examples: list[Example]) -> np.ndarray:
    return metric.inputs(model.predict_examples(examples), model.decision)


def _metric(model: Model) -> Metric:
    return get_metric(model.manifest["metric"], model.problem, model.manifest["positive"])
