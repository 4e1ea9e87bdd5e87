"""Micro F1 of the entities, relations and classes of documents."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence

import numpy as np

from hf_kg.document import Document, Entity
from hf_kg.metrics.counts import AnnotationKey, MatchCounts, build_report, check_aligned
from hf_kg.metrics.reports import DocumentReport

EntityKey = Callable[[Entity], Hashable]
_PROTOCOL = (
    "strict micro F1: an entity needs its span and type; a relation needs its label, direction, and both entities' "
    "spans and types (boundary: spans only)"
)


def score_documents(
    gold: Sequence[Document], predicted: Sequence[Document], *, symmetric: Collection[str] = (), bootstrap: int = 0
) -> DocumentReport:
    """Compare each predicted document with the gold document at the same index.

    A duplicate annotation counts once. Gold relations between clusters are scored as triples: a predicted mention
    matches the gold cluster that contains its span.

    Args:
        gold: The annotated documents.
        predicted: The predictions for the same texts.
        symmetric: Relation labels that match in either direction.
        bootstrap: The number of resamples for confidence intervals.

    Returns:
        F1, precision and recall for ``entity``, ``relation`` and ``relation_boundary``, and for ``class`` and
        ``entity_class`` if the gold documents or entities have classes.

    Raises:
        InputError: If the lists are empty or differ in length, or ``bootstrap`` is negative.
    """
    check_aligned(gold, predicted, "documents")
    pairs = list(zip(gold, predicted, strict=True))

    def count_items(get_items: Callable[[Document], set[AnnotationKey]]) -> MatchCounts:
        return MatchCounts((get_items(expected), get_items(actual)) for expected, actual in pairs)

    def count_relations(key: EntityKey) -> MatchCounts:
        return MatchCounts(
            (_get_relation_items(expected, get_key, symmetric), _get_relation_items(actual, get_key, symmetric))
            for (expected, actual), get_key in zip(pairs, iter_relation_keys(gold, key), strict=True)
        )

    counts = {
        "entity": count_items(lambda document: set(map(get_labelled_span, document.entities))),
        "relation": count_relations(get_labelled_span),
        "relation_boundary": count_relations(get_span),
        "class": count_items(lambda document: {(name,) for name in document.classes}),
        "entity_class": count_items(_get_entity_class_items),
    }
    categories = [category for category in counts if counts[category].support or not category.endswith("class")]

    def compute_scores(indices: np.ndarray) -> dict[str, float]:
        scores = {category: counts[category].compute_micro_scores(indices) for category in categories}
        return {f"{category}_{name}": value for category in categories for name, value in scores[category].items()}

    protocol = _PROTOCOL
    if any(map(_has_cluster_relations, gold)):
        protocol += "; relations between clusters count once as triples"
    if symmetric:
        protocol += f"; either direction matches for {', '.join(sorted(symmetric))}"
    support = {category: counts[category].support for category in categories}
    per_label = {name: counts[name].compute_per_label_scores() for name in categories if name != "relation_boundary"}
    return build_report(protocol, compute_scores, len(pairs), bootstrap, support=support, per_label=per_label)


def get_span(entity: Entity) -> tuple[int, int]:
    """Return the start and end offsets of ``entity``."""
    return entity.start, entity.end


def get_labelled_span(entity: Entity) -> tuple[int, int, str]:
    """Return the start, end and label, which identify ``entity`` in its document. Duplicates have equal values."""
    return entity.start, entity.end, entity.label


def iter_relation_keys(gold: Sequence[Document], key: EntityKey = get_labelled_span) -> Iterator[EntityKey]:
    """Yield for each document the function that identifies a relation's entities: ``key``, or their gold cluster."""
    has_clusters = any(map(_has_cluster_relations, gold))
    for document in gold:
        is_by_cluster = _has_cluster_relations(document) if document.relations else has_clusters
        yield _build_cluster_key(document, key) if is_by_cluster else key


def _get_entity_class_items(document: Document) -> set[AnnotationKey]:
    return {(get_labelled_span(entity), name) for entity in document.entities for name in entity.classes}


def _has_cluster_relations(document: Document) -> bool:
    return any(relation.between == "clusters" for relation in document.relations)


def _get_relation_items(document: Document, key: EntityKey, symmetric: Collection[str]) -> set[AnnotationKey]:
    items = set()
    for relation in document.relations:
        endpoints = key(document.entities[relation.head]), key(document.entities[relation.tail])
        items.add((frozenset(endpoints) if relation.label in symmetric else endpoints, relation.label))
    return items


def _build_cluster_key(gold: Document, key: EntityKey) -> EntityKey:
    """Return a key function that maps a mention to its cluster in ``gold``, or to its text if ``gold`` lacks it."""
    members = defaultdict(set)
    for entity in gold.entities:
        members[key(entity) if entity.cluster is None else entity.cluster].add(key(entity))
    clusters = {mention: cluster for cluster in map(frozenset, members.values()) for mention in cluster}
    return lambda entity: clusters.get(key(entity), entity.text)
