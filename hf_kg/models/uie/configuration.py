"""Configuration of the ``uie`` architecture."""

from dataclasses import field
from typing import Any

from hf_kg.models.base import EncoderConfig


class UieConfig(EncoderConfig):
    """Configuration of ``UieModel``.

    Attributes:
        schema: The schema of the training data, which is the default at inference.
        tail_labels: The entity label for the answers of each relation, since a prompt does not contain it.
        language: The relation prompt template: ``SUBJECT的PREDICATE`` for ``ch``, ``PREDICATE of SUBJECT`` for ``en``.
        window: The maximum number of text tokens per encoder pass. A long prompt reduces it.
    """

    model_type = "hf_kg_uie"

    schema: dict[str, Any] = field(default_factory=dict)
    tail_labels: dict[str, str] = field(default_factory=dict)
    language: str = "ch"
    window: int = 384
