"""Configuration classes of the link prediction models."""

from dataclasses import field

from hf_kg.models.base import Config


class EmbeddingConfig(Config):
    """Configuration of a knowledge graph embedding model.

    Attributes:
        entities: Entity names, indexed by id.
        relations: Relation names, indexed by id.
        dim: Embedding dimension.
        reciprocal: Whether each relation has a second embedding, for head queries.
        dropout: Dropout probability.
        initializer_range: Standard deviation of the initial weights.
        split_sizes: Numbers of train, validation and test triples stored in the checkpoint.
        calibration: ``slope``, ``intercept`` and ``base_rate`` of the Platt scaling, or None if uncalibrated.
    """

    entities: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)
    dim: int = 128
    reciprocal: bool = True
    dropout: float = 0.0
    initializer_range: float = 0.1
    split_sizes: list[int] = field(default_factory=lambda: [0, 0, 0])
    calibration: dict[str, float] | None = None


class DistanceConfig(EmbeddingConfig):
    """Configuration of a model with a choice of distance.

    Attributes:
        norm: Order of the norm, 1 or 2.
    """

    norm: int = 2
