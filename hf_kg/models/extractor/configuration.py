"""Configuration of the ``extractor`` architecture."""

from dataclasses import field

from hf_kg.models.base import EncoderConfig


class ExtractorConfig(EncoderConfig):
    """Configuration of ``ExtractorModel``. Training infers the labels and constraints from the data.

    Attributes:
        entity_labels: The entity types.
        relation_labels: The relation types.
        signatures: The ``[head label, relation, tail label]`` combinations in the training data. No other is predicted.
        text_classes: The classes of whole documents.
        span_classes: The classes that each entity label can take.
        single_class: The levels, of ``text`` and ``span``, at which every training example had exactly one class.
        overlaps: The allowed overlap types between entities, of ``same``, ``nested`` and ``crossing``.
        window: The maximum number of text tokens per encoder pass.
        by_sentence: Whether a window holds at most one sentence, as the training texts did.
        by_paragraph: Whether a window holds at most one paragraph. A model trained on single paragraphs assumes that
            its input has one subject, and would predict false relations across paragraphs.
        relates_clusters: Whether the training relations were between coreference clusters. Each relation between two
            entity texts is then reported once.
        relates_equal_names: Whether any training relation joined two mentions with the same text and label.
        equivalent_relations: Groups of relation labels that express one fact, in either direction. Two entity texts
            get at most one relation per group, with the label that is listed first in the group.
        event_labels: The entity labels whose spans are event triggers.
        max_span: The maximum number of tokens per entity.
        span_size: The query and key size of the span scorer.
        pair_size: The hidden size of the pair scorer.
        dropout: The dropout probability of the output layers.
        calibration: For ``entity`` and ``relation``, the Platt slope and intercept.
        curves: For ``entity`` and ``relation``, rows of threshold, precision and recall on the validation data.
        thresholds: For ``entity`` and ``relation``, the minimum calibrated score that is reported.
        label_precisions: For each relation label, its validation precision at each row of ``curves["relation"]``.
        label_thresholds: For each relation label, the minimum score that gives the requested precision. None
            disables a label unless a schema selects it.
    """

    model_type = "hf_kg_extractor"
    # transformers.Trainer would keep these large outputs of every evaluation batch.
    keys_to_ignore_at_inference = ["last_hidden_state", "entity_logits", "text_class_logits"]  # noqa: RUF012

    entity_labels: list[str] = field(default_factory=list)
    relation_labels: list[str] = field(default_factory=list)
    signatures: list[list[str]] = field(default_factory=list)
    text_classes: list[str] = field(default_factory=list)
    span_classes: dict[str, list[str]] = field(default_factory=dict)
    single_class: list[str] = field(default_factory=list)
    overlaps: list[str] = field(default_factory=lambda: ["same", "nested", "crossing"])
    window: int = 256
    by_sentence: bool = False
    by_paragraph: bool = False
    relates_clusters: bool = False
    relates_equal_names: bool = True
    equivalent_relations: list[list[str]] = field(default_factory=list)
    event_labels: list[str] = field(default_factory=list)
    max_span: int = 32
    span_size: int = 64
    pair_size: int = 256
    dropout: float = 0.1
    calibration: dict[str, list[float]] = field(default_factory=dict)
    curves: dict[str, list[list[float]]] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=lambda: {"entity": 0.5, "relation": 0.5})
    label_precisions: dict[str, list[float]] = field(default_factory=dict)
    label_thresholds: dict[str, float | None] = field(default_factory=dict)

    @property
    def span_class_labels(self) -> list[str]:
        """The sorted classes of all entity labels, which index the span classifier's outputs."""
        return sorted({name for names in self.span_classes.values() for name in names})
