"""The fields of ``Recipe`` as keyword arguments, for editors and type checkers. ``Recipe`` validates the values."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from hf_kg.common.types import StrPath
from hf_kg.formats.io.memory import Data


class TrainingSettings(TypedDict, total=False):
    """The recipe keys that both ``train`` and ``distill`` accept. ``Recipe`` describes them."""

    validation: Data | None
    validation_share: float
    unit: str | None
    init: StrPath | None
    encoder: StrPath | None
    lora_rank: int | None
    frozen_layers: int | None
    epochs: int | None
    batch_size: int | None
    optimizer: Literal["adamw", "adam", "adagrad", "adadelta", "sgd"] | None
    learning_rate: float | None
    head_learning_rate: float | None
    weight_decay: float | None
    schedule: Literal["linear", "constant"] | None
    warmup: float | None
    max_grad_norm: float | None
    average: float | None
    patience: int | None
    validate_every: int | None
    precision: float | None
    seed: int | None
    exact: bool | None
    keep_adapter: bool
    checkpoint_seconds: float
    log_with: str | Sequence[str]
    device: str | None


class RecipeSettings(TrainingSettings, total=False):
    """All recipe keys."""

    architecture: str | None
    train: Data | None
    output: StrPath | None
    format: str | None
    encoding: str | None
    text_column: str | None
    dim: int | None
    layers: int | None
    options: dict[str, Any]
