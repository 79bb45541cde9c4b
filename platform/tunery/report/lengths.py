"""How long the inputs are, and how many the model cuts."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tunery.report.plots import Mark, Plot, Series
from tunery.report.scales import round_step
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.tokens import tokenise
from tunery_trainables.examples import Example
from tunery_trainables.model import Model

SAMPLE = 500  # tokenising is the dearest part of a report
BARS = 40


class Lengths(NamedTuple):
    plot: Plot
    rows: int
    median: float
    truncated: float  # the share of inputs
    limit: int | None = None  # in tokens; None if no member is pretrained
    backbone: str | None = None


def input_lengths(model: Model, examples: list[Example]) -> Lengths:
    """In the tokens of the heaviest pretrained member, or in words if there is none."""
    sample = examples[:: math.ceil(len(examples) / SAMPLE)]
    members = zip(model.blend.weights, model.manifest["members"], strict=True)
    pretrained = [(weight, member) for weight, member in members if member["backbone"]]
    if not pretrained:
        words = np.array([len(" ".join(texts).split()) for example in sample for texts in example.sequences()])
        return Lengths(_histogram("words", words, np.zeros(len(words), bool)), len(sample), float(np.median(words)), 0)
    _, member = max(pretrained, key=lambda pair: pair[0])
    backbone = Backbone.load(model.folder / member["backbone"])
    limit = min(member["config"].get("max_length", backbone.max_length), backbone.max_length)
    tokens = tokenise(backbone, sample, limit)
    plot, median = _histogram("tokens", tokens.lengths, tokens.truncated), float(np.median(tokens.lengths))
    return Lengths(plot, len(sample), median, float(tokens.truncated.mean()), limit, Path(backbone.name).name)


def _histogram(unit: str, lengths: np.ndarray, truncated: np.ndarray) -> Plot:
    width = int(round_step(max(1, lengths.max() / BARS)))

    def bars(name: str, style: str, chosen: np.ndarray, shift: int) -> Series:
        starts, counts = np.unique((chosen // width + shift) * width, return_counts=True)
        shares = zip(starts.tolist(), (100 * counts / len(lengths)).tolist(), strict=True)
        return Series(name, style, "bars", [Mark(x, share, f"{share:.1f}%") for x, share in shares], width)

    # Truncated inputs stand at the limit, so their bar goes just beyond it.
    series = [bars("read whole", "c0", lengths[~truncated], 0), bars("truncated", "c1", lengths[truncated], 1)]
    return Plot(f"length in {unit}", "% of inputs", series)
