"""A pretrained encoder, fine-tuned under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tunery_trainables.bases.neural import NeuralFamily
from tunery_trainables.config import Workload
from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.config import EncoderConfig, frozen_passes
from tunery_trainables.encoders.tokens import Tokens, tokenise
from tunery_trainables.examples import Example
from tunery_trainables.family import Cost, Space, State
from tunery_trainables.preconditions import Given
from tunery_trainables.problems.base import Problem
from tunery_trainables.training.config import TrainingConfig
from tunery_trainables.training.weighting import row_weights, sample_each

if TYPE_CHECKING:
    from torch import nn

    from tunery_trainables.encoders.base import Encoder
    from tunery_trainables.encoders.fixed_vectors import FixedPart
    from tunery_trainables.training.steps.base import Labelled, Step

STEP_SECONDS = 0.005  # Python and kernel launches, whatever the model
MANY_CLASSES = 5  # from here on, a random head takes much of a short schedule to catch up with a probe
PROBE_ROWS, PROBE_C = 50, 5.0  # rows per class, and the inverse penalty
PROTOTYPE_ROWS = 2000  # of all classes together
LAST_LAYER_SAVING = 0.7  # of a layer, when only the first token's vector is wanted


@dataclass(frozen=True, kw_only=True)
class FinetuneConfig(TrainingConfig, EncoderConfig):
    frozen: float = field(default=0.0, metadata={"ge": 0, "le": 1})  # the share of layers, from the bottom
    dropout: float = field(default=0.1, metadata={"ge": 0, "le": 0.9})
    head: Literal["random", "probe", "prototypes"] = "random"
    tune_words: bool = False  # with no layer frozen; the model then shows which tokens its training rows had


def typical_rate(backbone: Backbone) -> float:
    """Wider and deeper models need lower rates: 2e-4 for MiniLM-L6, 3.5e-5 for base size, 1.4e-5 for large."""
    return float(f"{min(1e-3, 2e-4 * (384 / backbone.width) ** 2 * (6 / backbone.depth) ** 0.5):.2g}")


def typical_epochs(rows: int) -> int:
    """Two, or as many as give a small file about 120 steps."""
    return max(2, min(10, round(2000 / rows)))


def prototype_rows(problem: Problem) -> int:
    """Of each class, to place its prototype and to fit the head."""
    return max(PROBE_ROWS, PROTOTYPE_ROWS // problem.width)


def _has_many_classes(workload: Workload) -> bool:
    return workload.problem.outputs >= MANY_CLASSES


class Finetune(NeuralFamily):
    Config = FinetuneConfig
    pretrained = True

    @classmethod
    def space(cls, workload: Workload) -> Space:
        rate, epochs = typical_rate(workload.backbone), typical_epochs(workload.rows)
        prototypes = ["prototypes"] if workload.problem.classes else []
        return {
            "learning_rate": {"low": rate / 4, "high": rate * 5, "log": True},
            "batch_size": [16, 32],
            "epochs": {"low": min(3, epochs // 2), "high": 2 * epochs + 1},
            "pooling": ["spans" if workload.spans else "mean", "cls"],
            "frozen": [0.0, 0.25, 0.5, 0.75],
            "head": ["probe" if _has_many_classes(workload) else "random", *prototypes],
        }

    @classmethod
    def starts(cls, workload: Workload) -> list[dict[str, Any]]:
        rate, epochs = typical_rate(workload.backbone), typical_epochs(workload.rows)
        # The first token's vector is the cheapest, but until it is tuned it tells a probe less than the mean does.
        quick = {} if workload.spans or _has_many_classes(workload) else {"pooling": "cls"}
        starts: list[dict[str, Any]] = [
            {"learning_rate": rate * (2 if quick else 0.75), "epochs": epochs, "frozen": 0.5, **quick},
            {"learning_rate": rate * 1.5, "epochs": round(1.5 * epochs), "frozen": 0.5},
            {"learning_rate": rate * 1.5, "epochs": 2 * epochs, "frozen": 0.25, **quick},
            {"learning_rate": rate, "epochs": round(1.5 * epochs)},
        ]
        head = "probe" if _has_many_classes(workload) else "random"
        return [start | {"batch_size": 32 if workload.rows >= 2000 else 16, "head": head} for start in starts]

    @classmethod
    def is_tuned_classifier(cls) -> bool:
        """A subclass that reads or predicts in a way of its own is more than that."""
        return all(getattr(cls, name) is getattr(Finetune, name) for name in ("tokens", "build", "predict"))

    @classmethod
    def check(cls, config: FinetuneConfig, given: Given) -> None:
        if config.head == "prototypes":
            given.require_classes("head: prototypes")

    @classmethod
    def cost(cls, config: FinetuneConfig, workload: Workload) -> Cost:
        forward, packed = config.forward_flops(workload), workload.packed
        saved = LAST_LAYER_SAVING / workload.backbone.depth if packed and config.pooling == "cls" else 0
        tuned = max(0, 1 - config.frozen - saved)
        probed = min(1, PROBE_ROWS * workload.problem.width / workload.rows) * (config.head == "probe")
        if config.head == "prototypes":  # at the start, and at two validations
            probed = 3 * min(1, prototype_rows(workload.problem) * workload.problem.width / workload.rows)
        passes = tuned * (3 * config.epochs + probed)  # the backward pass costs two forward ones
        passes += config.frozen * (frozen_passes(workload, config.epochs) if packed else config.epochs)
        overhead = STEP_SECONDS * config.epochs / config.batch_size
        training = forward * passes / workload.training_flops + overhead
        return Cost(training, forward * (1 - saved) / workload.prediction_flops)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return tokenise(self.backbone, examples, self.config.max_length, self.config.truncation)

    def build(self) -> "nn.Module":
        from tunery_trainables.classifier import Classifier

        return Classifier(self.encoder(), self.config.pooling, self.facts["spans"].item(), self.problem.outputs)

    def fixed_part(self) -> "FixedPart | None":
        return self.network.encoder.fixed_part() if self._is_classifier() else None

    def warm_up(self, train: "Labelled", seed: int, deadline: float) -> None:
        if self.config.head == "probe" and self._is_classifier():
            classes = train.targets if self.problem.classes else np.zeros(len(train.targets), int)
            sample, stands_for = sample_each(classes, PROBE_ROWS if self.problem.classes else 500, seed)
            weights = stands_for * row_weights(self.config.class_weights, self.problem, train.targets)[sample]
            self.network.fit_head(train.take(sample), weights / weights.mean(), self.problem, PROBE_C, deadline)

    def objective(self, train: "Labelled") -> "Step":
        from tunery_trainables.training.steps.prototypes import Prototypes

        if self.config.head == "prototypes" and self._is_classifier():
            return Prototypes(self.problem, self.config, train, self.network, prototype_rows(self.problem))
        return super().objective(train)

    def encoder(self) -> "Encoder":
        from tunery_trainables.encoders.loading import load_encoder

        encoder = load_encoder(self.backbone, self.config.dropout, self.facts.get("format", np.array(1)).item())
        encoder.unfreeze(round(self.config.frozen * self.backbone.depth), self.facts.get("vocabulary"))
        return encoder

    def _facts(self, train: Sequence[Example]) -> State:
        tunes_words = self.config.tune_words and not self.config.frozen
        return super()._facts(train) | ({"vocabulary": np.unique(self.tokens(train).ids)} if tunes_words else {})

    def _is_classifier(self) -> bool:
        """A subclass may build any network."""
        from tunery_trainables.classifier import Classifier

        return isinstance(self.network, Classifier)


FAMILY = Finetune
