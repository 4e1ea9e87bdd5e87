"""Converting a chat model's answer to a document, dropping items that are not in the text or the schema."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product

from hf_kg.document import Document, Entity, Relation
from hf_kg.inference.zero_shot.chat.answers import Answer, AnswerRelation
from hf_kg.inference.zero_shot.chat.mentions import MentionLocator, normalize_quote
from hf_kg.inference.zero_shot.labels import FlatSchema

SCORE = 1.0
"""A chat model gives no probabilities, and a score of None would mark a gold annotation."""


def ground_answer(text: str, answer: Answer, schema: FlatSchema) -> tuple[Document, Counter[str]]:
    """Return ``text`` with the annotations of ``answer``, and the number of dropped items by reason."""
    dropped_counts = Counter[str]()

    def match_classes(names: Iterable[str], known_names: Collection[str]) -> dict[str, float]:
        return {_match_label(name, known_names): SCORE for name in names}

    entities: dict[tuple[int, int, str], Entity] = {}
    mention_entities: list[list[Entity]] = []
    for mention, spans in zip(answer.entities, MentionLocator(text).locate_mentions(answer.entities), strict=True):
        label = _match_label(mention.label, schema.entities)
        scores = match_classes(mention.classes, schema.list_span_classes())
        new_entities = [Entity(*span, label, "", SCORE, list(scores), dict(scores)) for span in spans]
        mention_entities.append([entities.setdefault((item.start, item.end, label), item) for item in new_entities])
        dropped_counts["mentions that are not in the text"] += not spans
    indices = {id(entity): index for index, entity in enumerate(entities.values())}
    relations: list[Relation] = []
    for item in answer.relations:
        if pair := _find_nearest_pair(item, answer, mention_entities):
            head, tail = pair
            label = _match_label(item.label, schema.list_relation_labels())
            if tail.label not in schema.entities and label in schema.entities:
                tail.label = label
            if (relation := Relation(indices[id(head)], indices[id(tail)], label, SCORE)) not in relations:
                relations.append(relation)
        else:
            dropped_counts["relations without two mentions"] += 1
    class_scores = match_classes(answer.classes, schema.list_text_classes())
    document = Document(text).with_annotations(list(entities.values()), relations, class_scores)
    selected = schema.root.select(document)
    unselected_count = _count_annotations(document) - _count_annotations(selected)
    dropped_counts["annotations that are not in the schema"] += unselected_count
    return selected, dropped_counts


def _match_label(name: str, known_names: Collection[str]) -> str:
    """Return the known name that differs from ``name`` only in case, spacing or underscores, or else ``name``."""
    names_by_key = {normalize_quote(known_name).replace("_", ""): known_name for known_name in known_names}
    return name if name in known_names else names_by_key.get(normalize_quote(name).replace("_", ""), name)


def _find_nearest_pair(
    relation: AnswerRelation, answer: Answer, mention_entities: list[list[Entity]]
) -> tuple[Entity, Entity] | None:
    def find_entities(reference: int | str) -> list[Entity]:
        key, mentions = normalize_quote(str(reference)), list(zip(answer.entities, mention_entities, strict=True))
        matches = [entities for mention, entities in mentions if normalize_quote(str(mention.id)) == key]
        if not matches and isinstance(reference, str):
            matches = [entities for mention, entities in mentions if normalize_quote(mention.text) == key]
        return [entity for entities in matches for entity in entities]

    pairs = product(find_entities(relation.head), find_entities(relation.tail))
    distinct_pairs = [(head, tail) for head, tail in pairs if head is not tail]
    return min(distinct_pairs, key=lambda pair: abs(pair[0].start - pair[1].start), default=None)


def _count_annotations(document: Document) -> int:
    class_count = len(document.classes) + sum(len(entity.classes) for entity in document.entities)
    return len(document.entities) + len(document.relations) + class_count
