"""Filtering predictions to those that the gold annotations mark as true or false."""

from collections.abc import Collection
from dataclasses import replace

from hf_kg.document import ANY_RELATION, UNKNOWN_TYPE, Document, Entity, PartialSupervision, Relation
from hf_kg.metrics.documents import get_span
from hf_kg.schema import Labels


def filter_supervised(gold: Document, predicted: Document, labels: Labels) -> Document:
    """Return ``predicted`` without the annotations that ``gold`` marks as neither true nor false.

    Args:
        gold: The annotated document.
        predicted: A model's annotations of the same text.
        labels: The labels that the corpus of ``gold`` uses. Other labels are not annotated in it.
    """
    if gold.partial:
        predicted = _filter_partially_supervised(gold, gold.partial, predicted, labels.relations)
    else:
        relations = [relation for relation in predicted.relations if relation.label in labels.relations]
        entities = [entity if entity.label in labels.entities else None for entity in predicted.entities]
        predicted = replace(predicted, relations=relations).replace_entities(entities)
    filtered_entities = [
        replace(entity, classes=[name for name in entity.classes if name in labels.span_classes])
        for entity in predicted.entities
    ]
    class_scores = {name: score for name, score in predicted.class_scores.items() if name in labels.text_classes}
    return predicted.with_annotations(filtered_entities, predicted.relations, class_scores)


def _filter_partially_supervised(
    gold: Document, partial: PartialSupervision, predicted: Document, relation_labels: Collection[str]
) -> Document:
    gold_types = {get_span(entity): entity.label for entity in gold.entities}
    judged_pairs = {(_get_span_pair(gold, relation), relation.label) for relation in gold.relations + partial.negatives}

    def is_supervised(relation: Relation) -> bool:
        spans, label = _get_span_pair(predicted, relation), relation.label
        is_complete_pair = (spans, ANY_RELATION) in judged_pairs and label in relation_labels
        return label in partial.complete_relations or (spans, label) in judged_pairs or is_complete_pair

    relations = list(filter(is_supervised, predicted.relations))
    related_indices = {index for relation in relations for index in (relation.head, relation.tail)}
    entities: list[Entity | None] = []
    for index, entity in enumerate(predicted.entities):
        gold_type = gold_types.get(get_span(entity))
        is_kept = gold_type or entity.label in partial.complete_entities or index in related_indices
        if gold_type == UNKNOWN_TYPE:
            entity = replace(entity, label=UNKNOWN_TYPE)
        entities.append(entity if is_kept else None)
    return replace(predicted, relations=relations).replace_entities(entities)


def _get_span_pair(document: Document, relation: Relation) -> tuple[tuple[int, int], tuple[int, int]]:
    return get_span(document.entities[relation.head]), get_span(document.entities[relation.tail])
