"""A bi-encoder: one fine-tuned encoder reads each text of a pair alone, and a head compares the two vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tunery_trainables.classifier import Classifier
from tunery_trainables.encoders.base import Encoder
from tunery_trainables.encoders.batch import Batch
from tunery_trainables.encoders.config import Pooling
from tunery_trainables.encoders.tokens import Tokens, tokenise
from tunery_trainables.errors import InputError
from tunery_trainables.examples import Example
from tunery_trainables.families.finetune import Finetune, FinetuneConfig
from tunery_trainables.preconditions import Given
from tunery_trainables.reading import compared


class BiEncoder(Classifier):
    def __init__(self, encoder: Encoder, pooling: Pooling, spans: int, outputs: int) -> None:
        super().__init__(encoder, pooling, spans, outputs, more_features=3 * encoder.backbone.width)

    def features(self, batch: Batch) -> Tensor:
        vectors, width = super().features(batch), self.encoder.backbone.width
        first, second = vectors[0::2], vectors[1::2]  # only the first has spans, whose vectors follow its mean
        return torch.cat([compared(first[:, :width], second[:, :width]), first[:, width:]], dim=1)


class Siamese(Finetune):
    @classmethod
    def check(cls, config: FinetuneConfig, given: Given) -> None:
        super().check(config, given)
        if len(given.train[0].sequences()[0]) != 2:
            raise InputError("siamese compares two texts. Name a `pair`, or `text` and `options`, or use finetune.")

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        return tokenise(self.backbone, examples, self.config.max_length, self.config.truncation, apart=True)

    def build(self) -> nn.Module:
        return BiEncoder(self.encoder(), self.config.pooling, self.facts["spans"].item(), self.problem.outputs)


FAMILY = Siamese
