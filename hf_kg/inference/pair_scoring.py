"""Scores of every relation between two entity spans, from a relation classifier or an extractor."""

from copy import copy
from itertools import product
from typing import NamedTuple

from hf_kg.document import Document, Entity
from hf_kg.formats.documents.marked import is_no_relation, set_pair_label
lazy from hf_kg.models.pipeline import DocumentPipeline


class RelationScore(NamedTuple):
    """A scored relation between two mention texts. ``head`` and ``tail`` are empty for a no-relation class."""

    head: str
    label: str
    tail: str
    score: float


def classify_pair(classifier: DocumentPipeline, pair: Document) -> list[RelationScore]:
    """Return the probability of each class of a relation classifier.

    Args:
        classifier: The pipeline of a relation classifier.
        pair: A document with two entities, as ``parse_marked`` returns it.
    """
    normalized = classifier.model.config.normalize_document(pair).document
    [probabilities] = classifier.predict_examples(classifier.preprocess([normalized])[0])
    mentions, scores = [entity.text for entity in pair.entities], []
    for class_name, probability in zip(classifier.model.config.classes, probabilities.tolist(), strict=True):
        [relation] = set_pair_label(Document(pair.text), class_name).relations
        head, tail = ("", "") if is_no_relation(class_name) else (mentions[relation.head], mentions[relation.tail])
        scores.append(RelationScore(head, relation.label, tail, probability))
    return scores


def annotate_unfiltered(extractor: DocumentPipeline, text: str) -> Document:
    """Annotate ``text`` without relation thresholds, disabled labels or the removal of equivalent relations.

    Args:
        extractor: The pipeline of an ``extractor`` model, which is not modified. A ``uie`` model runs unchanged.
        text: The text to annotate.
    """
    if extractor.model.config.get_architecture_name() == "extractor":
        # The copies share the weights, but not the config.
        extractor = copy(extractor)
        extractor.model = copy(extractor.model)
        config = extractor.model.config = copy(extractor.model.config)
        config.thresholds = config.thresholds | {"relation": 0.0}
        config.label_thresholds, config.equivalent_relations = {}, []
        config.relates_clusters, config.relates_equal_names = False, True
    return next(extractor.annotate([text]))


def find_overlapping_entities(document: Document, span: Entity) -> list[int]:
    """Return the indices of the entities of ``document`` that overlap ``span``."""
    return [index for index, other in enumerate(document.entities) if other.start < span.end and span.start < other.end]


def get_pair_scores(document: Document, first: Entity, second: Entity) -> list[RelationScore]:
    """Return the relations of ``document``, in either direction, between entities that overlap the two spans."""
    pairs = set(product(find_overlapping_entities(document, first), find_overlapping_entities(document, second)))
    mentions = [entity.text for entity in document.entities]
    return [
        RelationScore(mentions[relation.head], relation.label, mentions[relation.tail], relation.score or 0.0)
        for relation in document.relations
        if (relation.head, relation.tail) in pairs or (relation.tail, relation.head) in pairs
    ]
