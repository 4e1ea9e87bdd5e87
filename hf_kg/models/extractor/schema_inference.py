"""Inference of the extractor's labels and decoding constraints from annotated documents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

from hf_kg.document import UNKNOWN_TYPE, Document
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.schema import Labels
from hf_kg.text import find_paragraph_starts
from hf_kg.training.defaults import are_single_sentences


def get_overlap_type(span: Sequence[int], other: Sequence[int]) -> str | None:
    """Return ``same``, ``nested`` or ``crossing`` for two ``(start, end)`` spans, or None if they are disjoint."""
    if span[1] <= other[0] or other[1] <= span[0]:
        return None
    if span[0] == other[0] and span[1] == other[1]:
        return "same"
    return "nested" if (span[0] - other[0]) * (span[1] - other[1]) <= 0 else "crossing"


def infer_schema(documents: Sequence[Document]) -> dict[str, Any]:
    """Return the fields of ``ExtractorConfig`` that depend only on ``documents``."""
    labels = Labels.from_documents(documents)
    entities = [entity for document in documents for entity in document.entities]
    span_classes = defaultdict(set)
    for entity in entities:
        for name in entity.classes:
            span_classes[entity.label].add(name)
    class_counts = {
        "text": {len(document.classes) for document in documents},
        "span": {len(entity.classes) for entity in entities if entity.label in span_classes},
    }
    entity_labels = [label for label in labels.entities if label != UNKNOWN_TYPE] or labels.entities
    triples = [
        (document.entities[relation.head], relation, document.entities[relation.tail])
        for document in documents
        for relation in document.relations
    ]
    signatures = {(head.label, relation.label, tail.label) for head, relation, tail in triples}
    has_paragraphs = any(find_paragraph_starts(document.text) for document in documents)
    return {
        "entity_labels": entity_labels,
        "event_labels": sorted({entity.label for entity in entities if entity.meta.get("event")}),
        "relates_equal_names": any((head.text, head.label) == (tail.text, tail.label) for head, _, tail in triples),
        "relation_labels": labels.relations,
        "text_classes": labels.text_classes,
        "span_classes": {label: sorted(span_classes[label]) for label in sorted(span_classes)},
        "single_class": [level for level, counts in class_counts.items() if counts == {1}],
        "signatures": expand_signatures(signatures, entity_labels),
        "overlaps": _find_overlap_types(documents, len(entities)),
        "relates_clusters": {relation.between for _, relation, _ in triples} == {"clusters"},
        "by_sentence": are_single_sentences(documents) and not labels.text_classes,
        "by_paragraph": not has_paragraphs and not labels.text_classes,
    }


def expand_signatures(signatures: set[tuple[str, str, str]], entity_labels: Collection[str]) -> list[list[str]]:
    """Replace ``UNKNOWN_TYPE`` with every entity label, for the relations that have no fully typed example."""
    expanded = {(head, label, tail) for head, label, tail in signatures if UNKNOWN_TYPE not in (head, tail)}
    typed_labels = {label for _, label, _ in expanded}
    for head, label, tail in signatures:
        if label not in typed_labels:
            heads, tails = (entity_labels if end == UNKNOWN_TYPE else [end] for end in (head, tail))
            expanded.update(product(heads, [label], tails))
    return sorted(map(list, expanded))


def _find_overlap_types(documents: Sequence[Document], entity_count: int) -> list[str]:
    """Return the overlap types whose count exceeds 0.1% of ``entity_count``. Rarer types are annotation errors."""
    counts: Counter[str | None] = Counter()
    for document in documents:
        open_spans: list[tuple[int, int]] = []
        for start, end, _ in sorted(set(map(get_labelled_span, document.entities))):
            open_spans = [span for span in open_spans if span[1] > start]
            counts.update(get_overlap_type(span, (start, end)) for span in open_spans)
            open_spans.append((start, end))
    return sorted(overlap for overlap, count in counts.items() if overlap and count > entity_count / 1000)
