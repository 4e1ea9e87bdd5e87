"""Configurations of the relation classifiers."""

from dataclasses import field
from typing import Any, ClassVar

from hf_kg.models.base import Config, EncoderConfig
from hf_kg.models.static import StaticConfig


class RelationConfig(Config):
    """Fields shared by all relation classifiers.

    Attributes:
        classes: The class names in the training data, such as ``父母`` or ``Cause-Effect(e2,e1)``.
        unrelated: The classes that mean no relation.
        directed: Whether class names include the direction, so that e1 is always the earlier entity in the text.
        both_orders: Whether two entities of a document are classified twice, with each as e1.
        signatures: The ``[head label, relation, tail label]`` combinations in the training data. If there are any, no
            other is predicted.
        reach: The maximum number of sentence boundaries between two paired entities of a document.
        window: The maximum number of text tokens per example.
        typed_markers: Whether an entity marker includes the entity's label (Zhou and Chen 2022, arXiv:2102.01373).
        swap: Whether to average with a second pass that has e1 and e2 swapped. Directed classes are reversed for that
            pass, and all other classes must be symmetric.
        dropout: The dropout probability before the output layer.
    """

    AUTO_CLASSES = ("AutoModel", "AutoModelForSequenceClassification")
    OPTION_FIELDS: ClassVar[tuple[str, ...]] = ("window", "dropout", "swap")
    SHAPE_FIELDS: ClassVar[tuple[str, ...]] = ()

    classes: list[str] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)
    directed: bool = False
    both_orders: bool = False
    signatures: list[list[str]] = field(default_factory=list)
    reach: int = 0
    window: int = 256
    typed_markers: bool = False
    swap: bool = False
    dropout: float = 0.1

    def __post_init__(self, **kwargs: Any) -> None:
        self.id2label, self.label2id = dict(enumerate(self.classes)), {name: i for i, name in enumerate(self.classes)}
        super().__post_init__(**kwargs)


class StaticRelationConfig(RelationConfig, StaticConfig):
    """Fields shared by the classifiers over static word vectors.

    Attributes:
        position_size: The size of each of the two embeddings of a token's distance to an entity.
        max_distance: The value at which that distance is clipped.
        entity_features: Whether to add pooled features of each entity and of the tokens from one to the other.
        input_dropout: The dropout probability of the word vectors.
    """

    OPTION_FIELDS = (*RelationConfig.OPTION_FIELDS, "input_dropout")
    SHAPE_FIELDS: ClassVar[tuple[str, ...]] = ("position_size", "max_distance", "entity_features", "hidden_size")
    DEFAULT_TUNE_VECTORS = False

    embedding_size: int = 300
    position_size: int = 10
    max_distance: int = 50
    entity_features: bool = True
    hidden_size: int = 100
    dropout: float = 0.5
    input_dropout: float = 0.3


class CNNConfig(StaticRelationConfig):
    """Configuration of ``cnn``, which has ``hidden_size`` filters of each width from 2 to ``widest_filter``."""

    model_type = "hf_kg_cnn"
    SHAPE_FIELDS = (*StaticRelationConfig.SHAPE_FIELDS, "widest_filter")

    hidden_size: int = 128
    widest_filter: int = 5


class BiLSTMAttentionConfig(StaticRelationConfig):
    """Configuration of ``bilstm-attention``. ``hidden_size`` is the size of each LSTM direction."""

    model_type = "hf_kg_bilstm-attention"


class BiLSTMMaxPoolConfig(StaticRelationConfig):
    """Configuration of ``bilstm-maxpool``. ``hidden_size`` is the size of each LSTM direction."""

    model_type = "hf_kg_bilstm-maxpool"


class RBertConfig(RelationConfig, EncoderConfig):
    """Configuration of ``rbert``."""

    model_type = "hf_kg_rbert"
