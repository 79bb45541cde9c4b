"""Which pretrained models a sweep searches when it names none."""

from typing import NamedTuple

from tunery.search.placement import Placement
from tunery.store.task_folder import Sizes


class Default(NamedTuple):
    name: str
    weights_per_token: float  # known without downloading it


ENGLISH = (
    Default("sentence-transformers/all-MiniLM-L6-v2", 11e6),
    Default("intfloat/e5-small-v2", 21e6),
    Default("FacebookAI/roberta-base", 85e6),
    Default("FacebookAI/roberta-large", 302e6),
)
MULTILINGUAL = (
    Default("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 21e6),
    Default("FacebookAI/xlm-roberta-base", 85e6),
    Default("FacebookAI/xlm-roberta-large", 302e6),
)
ENOUGH_ROWS = 10_000  # on a larger file, a larger model on part of the rows beats a smaller one on all


def default_models(english: bool, sizes: Sizes, tokens: float, placement: Placement, seconds: float) -> list[str]:
    """The smallest always, and the two largest whose first fine-tuning leaves time for other trials."""
    smallest, *larger = ENGLISH if english else MULTILINGUAL
    # The first start costs about 3.2 forward passes a row.
    training_passes = 3.2 * max(min(sizes.train, ENOUGH_ROWS), 1000) + 2 * sizes.validation
    seconds_per_flop = training_passes / placement.training_flops + sizes.test / placement.prediction_flops
    affordable = [
        model
        for model in larger
        if 2 * model.weights_per_token * tokens * sizes.fits * seconds_per_flop <= 0.6 * seconds
    ]
    return [model.name for model in (smallest, *affordable[-2:])]
