"""Parameters of every family that trains a network."""

from dataclasses import dataclass, field

from tunery_trainables.training.schedules import Shape
from tunery_trainables.training.weighting import WeightedConfig


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(WeightedConfig):
    learning_rate: float = field(default=5e-5, metadata={"gt": 0})
    batch_size: int = field(default=16, metadata={"ge": 1})
    epochs: float = field(default=3, metadata={"gt": 0})
    schedule: Shape = "linear"
    warmup: float = field(default=0.1, metadata={"ge": 0, "lt": 1})
    weight_decay: float = field(default=0.01, metadata={"ge": 0})
    label_smoothing: float = field(default=0.0, metadata={"ge": 0, "lt": 1})
    validate_every: int | None = field(default=None, metadata={"ge": 1})
