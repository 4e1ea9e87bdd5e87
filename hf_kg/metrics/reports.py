"""Typed records of the score functions. Precision, recall, F1, accuracy and Hits@k range from 0 to 1."""

from typing import Literal, NotRequired, TypedDict

type AnnotationKind = Literal["entity", "relation", "class", "entity_class"]
type Cause = Literal[
    "boundary", "type", "boundary_and_type", "direction", "missing_end", "false_end", "missed", "false"
]


class LabelScores(TypedDict):
    """Scores of one label. ``support`` is its number of gold items."""

    f1: float
    precision: float
    recall: float
    support: int


class Report(TypedDict):
    """Keys of every report: the scoring rules and, with ``bootstrap``, each score's 95% ``[low, high]`` interval."""

    protocol: str
    intervals: NotRequired[dict[str, list[float]]]


class TagReport(Report, LabelScores):
    """Result of ``score_tags``: micro-averaged span scores, and the scores of each label."""

    per_label: dict[str, LabelScores]


class ClassReport(Report):
    """Result of ``score_classes``. ``per_relation`` is present for directed labels, and pools both directions."""

    micro_f1: float
    macro_f1: float
    weighted_f1: float
    accuracy: float
    support: int
    per_label: dict[str, LabelScores]
    per_relation: NotRequired[dict[str, LabelScores]]


class RankReport(Report):
    """Result of ``score_ranks``: mean rank, mean reciprocal rank and Hits@k."""

    mr: float
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float


class DocumentReport(Report):
    """Result of ``score_documents``. ``support`` and ``per_label`` are keyed by annotation kind, such as ``entity``."""

    entity_f1: float
    entity_precision: float
    entity_recall: float
    relation_f1: float
    relation_precision: float
    relation_recall: float
    relation_boundary_f1: float
    relation_boundary_precision: float
    relation_boundary_recall: float
    class_f1: NotRequired[float]
    class_precision: NotRequired[float]
    class_recall: NotRequired[float]
    entity_class_f1: NotRequired[float]
    entity_class_precision: NotRequired[float]
    entity_class_recall: NotRequired[float]
    support: dict[str, int]
    per_label: dict[str, dict[str, LabelScores]]


class AnnotationSpan(TypedDict):
    """An entity, with offsets into its document's text."""

    start: int
    end: int
    label: str
    text: str


class Annotation(TypedDict):
    """One side of a disagreement. ``spans`` holds an entity, or a head and a tail. A text class has no span."""

    label: str
    spans: list[AnnotationSpan]


class Disagreement(TypedDict):
    """A false annotation, a missed annotation, or a pair of them. ``score`` is that of the prediction.

    ``quote`` holds the sentences of all spans, and starts at the offset ``quote_start`` of the document's text.
    """

    kind: AnnotationKind
    cause: Cause
    score: float | None
    gold: Annotation | None
    predicted: Annotation | None
    quote: str
    quote_start: int
    source: str
    line: int | None
    document: int | str | None
