"""The configurations of the taggers."""

from dataclasses import field
from typing import Any, ClassVar

from hf_kg.models.base import Config, EncoderConfig
from hf_kg.models.static import StaticConfig
from hf_kg.text.tagging import SCHEMES


class TaggerConfig(Config):
    """The fields shared by ``bilstm-crf`` and ``encoder-crf``.

    Attributes:
        OPTION_FIELDS: The fields that a recipe's ``options`` may set.
        SHAPE_FIELDS: The option fields that determine parameter shapes, and so cannot change with ``init``.
        entity_labels: The entity labels. ``id2label`` is derived from them, and holds their BIOES tags.
        window: The maximum number of text tokens in one forward pass.
        by_sentence: Whether each window holds at most one sentence, as suits a model trained on single sentences.
        dropout: The dropout probability of the hidden states.
    """

    AUTO_CLASSES = ("AutoModel", "AutoModelForTokenClassification")
    OPTION_FIELDS: ClassVar[tuple[str, ...]] = ("window", "dropout")
    SHAPE_FIELDS: ClassVar[tuple[str, ...]] = ()

    entity_labels: list[str] = field(default_factory=list)
    window: int = 256
    by_sentence: bool = False
    dropout: float = 0.1

    def __post_init__(self, **kwargs: Any) -> None:
        tags = ["O", *(f"{prefix}-{label}" for label in self.entity_labels for prefix in SCHEMES["BIOES"])]
        self.id2label, self.label2id = dict(enumerate(tags)), {tag: index for index, tag in enumerate(tags)}
        super().__post_init__(**kwargs)


class BiLSTMCRFConfig(TaggerConfig, StaticConfig):
    """The configuration of ``bilstm-crf``.

    Attributes:
        hidden_size: The size of the hidden states of both directions together.
        bigrams: The number of token bigrams that have an embedding.
        bigram_size: The size of a bigram embedding.
        dropout: The dropout probability of the LSTM's inputs and outputs.
    """

    model_type = "hf_kg_bilstm-crf"
    SHAPE_FIELDS = ("hidden_size", "bigrams", "bigram_size")

    hidden_size: int = 256
    bigrams: int = 60_000
    bigram_size: int = 50
    dropout: float = 0.5


class EncoderCRFConfig(TaggerConfig, EncoderConfig):
    """The configuration of ``encoder-crf``."""

    model_type = "hf_kg_encoder-crf"
