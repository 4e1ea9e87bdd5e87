"""The stored encoding of annotations, and the merged annotations of all documents and pins that share one text."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from hf_kg.document import Document, Entity, PartialSupervision, Relation
from hf_kg.graph.fusion.names import normalize_type
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.storage.database import Database
lazy from hf_kg.formats.clusters import expand_cluster_relations

IMPORTED_PREFIX = "annotated "
"""The fingerprint prefix of a document whose annotations were read from its file."""
TRIPLE_PREFIX = f"{IMPORTED_PREFIX}triple "
"""The fingerprint prefix of a document that was generated from a row of triples."""


def get_precedence(fingerprint: str, document: Document) -> tuple[bool, ...]:
    """Return a sort key: annotations > imported predictions > model output > no entities.

    Of the documents that share a text, only those with the highest precedence contribute annotations.
    """
    is_imported = fingerprint.startswith(IMPORTED_PREFIX)
    return (is_imported, is_imported and None in list_scores(document)) if document.entities else ()


def list_scores(document: Document) -> list[float | None]:
    return [entity.score for entity in document.entities] + [relation.score for relation in document.relations]


class Mention(NamedTuple):
    """A hashable entity mention. ``event_index`` distinguishes events with one trigger span, and is otherwise -1."""

    start: int
    end: int
    type: str
    classes: tuple[str, ...]
    event_index: int = -1

    @property
    def span_key(self) -> tuple[object, ...]:
        """All fields except ``event_index``, since a text's events are renumbered when its annotations change."""
        return self[:4]


class RelationMention(NamedTuple):
    """A relation between two mentions, in its stored direction."""

    head: Mention
    relation: str
    tail: Mention

    @property
    def span(self) -> tuple[int, int]:
        """The smallest span that contains both mentions."""
        return min(self.head.start, self.tail.start), max(self.head.end, self.tail.end)

    @property
    def qualifiers(self) -> str:
        """The classes of both mentions, as a JSON list."""
        classes = self.head.classes + self.tail.classes
        return json.dumps(sorted(set(classes)), ensure_ascii=False) if classes else "[]"

    @property
    def untyped_key(self) -> tuple[object, ...]:
        """The identity of this relation mention, disregarding entity types and event indices."""
        return self.head[:2], self.relation, self.tail[:2], self.qualifiers


@dataclass(slots=True)
class Provenance:
    """The source document, highest ``score`` (None if annotated) and latest ``decision`` of a relation mention."""

    document_row_id: int
    score: float | None
    decision: int | None = None


def encode_annotations(document: Document) -> str:
    """Return the value of the ``annotations`` column: entities, relations, annotated classes and any ``partial``."""
    entities = [_encode_entity(entity) for entity in document.entities]
    annotated_classes = [name for name in document.classes if name not in document.class_scores]
    fields: list[object] = [entities, _encode_relations(document.relations), annotated_classes]
    if partial := document.partial:
        fields.append([_encode_relations(partial.negatives), partial.complete_entities, partial.complete_relations])
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False)


def _encode_relations(relations: list[Relation]) -> list[tuple[object, ...]]:
    return [(item.head, item.tail, item.label, item.score, item.between) for item in relations]


def _encode_entity(entity: Entity) -> list[object]:
    """Return the stored fields of ``entity``. An event trigger also stores the ``meta`` keys that fusion reads."""
    fields: list[object] = [entity.start, entity.end, entity.label, entity.score, entity.classes, entity.cluster]
    if entity.meta.get("event") is not True:
        return fields
    event_index = entity.meta.get("event_index")
    return [*fields, {"event": True} | ({"event_index": event_index} if type(event_index) is int else {})]


def decode_annotations(text: str, annotations: str) -> Document:
    """Return the document with this ``text`` and the result of ``encode_annotations``."""
    entity_rows, relation_rows, document_classes, *partial_fields = json.loads(annotations)
    entities = [
        Entity(start, end, label, "", score, classes, cluster=cluster, meta=dict(*meta))
        for start, end, label, score, classes, cluster, *meta in entity_rows
    ]
    document = Document(text, entities, [Relation(*row) for row in relation_rows], classes=document_classes)
    for negative_rows, *complete_labels in partial_fields:
        document.partial = PartialSupervision([Relation(*row) for row in negative_rows], *complete_labels)
    return document


def create_mention(entity: Entity) -> Mention:
    classes = tuple(sorted(entity.classes))
    return Mention(entity.start, entity.end, normalize_type(entity.label), classes, entity.meta.get("event_index", -1))


def iter_relation_mentions(document: Document, rules: Rules) -> Iterator[tuple[RelationMention, Relation]]:
    """Yield each relation with its mention. A relation between clusters uses their closest pair of mentions."""
    mentions = [create_mention(entity) for entity in document.entities]
    for relation, heads, tails in expand_cluster_relations(document):
        pair = mentions[relation.head], mentions[relation.tail]
        if len(heads) > 1 or len(tails) > 1:
            pair = _find_closest_pair([mentions[i] for i in heads], sorted(mentions[i] for i in tails)) or pair
        yield RelationMention(*rules.canonicalize_triple(pair[0], relation.label, pair[1])), relation


def _find_closest_pair(heads: list[Mention], sorted_tails: list[Mention]) -> tuple[Mention, Mention] | None:
    """Overlapping mentions are excluded: 雾岭 inside 雾岭大学 does not state where the university is."""
    pairs = [
        (head, tail)
        for head in heads
        for index in [bisect_left(sorted_tails, head)]
        for tail in sorted_tails[max(0, index - 2) : index + 2]
        if head.end <= tail.start or tail.end <= head.start
    ]
    return min(pairs, key=lambda pair: max(pair).start - min(pair).end, default=None)


class TextAnnotations:
    """The distinct entity and relation mentions of a stored text, independent of the order of its documents.

    Attributes:
        relations: Sorted, so the index of a relation mention is the ``position`` of its evidence row.
        retyped_spans: The entity type that the latest ``retype`` decision assigns to each ``(start, end)``.
        original_labels: The type that each of ``retyped_spans`` has without those decisions.
        rejected_pins: The pins of the ``reject`` decisions, which may hold relations that are no longer predicted.
    """

    def __init__(self, db: Database, text_id: int, rules: Rules) -> None:
        self.digest, self.text = db.execute("SELECT digest, text FROM texts WHERE id = ?", [text_id]).fetchone()
        self.entities: dict[Mention, Entity] = {}
        self.relations: dict[RelationMention, Provenance] = {}
        self._rules = rules
        query = "SELECT decision, kind, annotations FROM pins JOIN decisions ON id = decision WHERE digest = ?"
        pins = sorted(db.execute(query, [self.digest]))
        self.retyped_spans = {
            (entity.start, entity.end): entity.label
            for _, kind, annotations in pins
            if kind == "retype"
            for entity in decode_annotations(self.text, annotations).entities
        }
        self.original_labels: dict[tuple[int, int], str] = {}
        self.rejected_pins: list[Document] = []
        # The unary plus stops SQLite from scanning the index of all sources to satisfy ORDER BY.
        query = "SELECT id, fingerprint, annotations FROM documents WHERE text = ? ORDER BY +source, name"
        decode = cache(self.decode_retyped)
        row_ids: dict[tuple[bool, ...], dict[str, int]] = defaultdict(dict)
        for row_id, fingerprint, annotations in db.execute(query, [text_id]):
            row_ids[get_precedence(fingerprint, decode(annotations))].setdefault(annotations, row_id)
        selected_rows = row_ids[max(row_ids)]
        for index, (annotations, row_id) in enumerate(selected_rows.items()):
            self._add_document(row_id, decode(annotations), cluster_prefix=index)
        first_row_id = next(iter(selected_rows.values()))
        for decision, kind, annotations in pins:
            self._apply_pin(first_row_id, pin := self.decode_retyped(annotations), decision, kind != "reject")
            if kind == "reject":
                self.rejected_pins.append(pin)
        self.relations = dict(sorted(self.relations.items()))

    def decode_retyped(self, annotations: str) -> Document:
        """Decode ``annotations`` of this text, and apply ``retyped_spans``."""
        document = decode_annotations(self.text, annotations)
        for entity in document.entities if self.retyped_spans else ():
            if label := self.retyped_spans.get(span := (entity.start, entity.end)):
                self.original_labels.setdefault(span, entity.label)
                entity.label = label
        return document

    def encode_pin(self, pin: Document) -> str:
        """Encode ``pin`` without clusters, and with ``original_labels``, so that a retype can be undone later."""
        entities = [
            replace(entity, cluster=None, label=self.original_labels.get((entity.start, entity.end), entity.label))
            for entity in pin.entities
        ]
        return encode_annotations(replace(pin, entities=entities))

    def to_document(self, relation_mentions: Iterable[RelationMention], mentions: Iterable[Mention] = ()) -> Document:
        """Return a document with ``relation_mentions``, and their heads, tails and ``mentions`` as sorted entities."""
        scores = {item: self.relations[item].score for item in relation_mentions}
        ordered = sorted({*mentions, *(item.head for item in scores), *(item.tail for item in scores)})
        indices = {mention: index for index, mention in enumerate(ordered)}
        relations = [Relation(indices[item.head], indices[item.tail], item.relation, scores[item]) for item in scores]
        return Document(self.text, [self.entities[mention] for mention in ordered], relations)

    def _add_document(self, row_id: int, document: Document, cluster_prefix: int) -> None:
        for relation_mention, relation in iter_relation_mentions(document, self._rules):
            existing, score = self.relations.get(relation_mention), relation.score
            if existing is None or (existing.score is not None and (score is None or score > existing.score)):
                self.relations[relation_mention] = Provenance(row_id, score)
        for entity in document.entities:
            self.entities.setdefault(create_mention(entity), entity)
            if entity.cluster is not None:
                entity.cluster = f"{cluster_prefix}:{entity.cluster}"

    @cached_property
    def _relations_by_untyped_key(self) -> dict[tuple[object, ...], list[RelationMention]]:
        groups = defaultdict(list)
        for relation_mention in self.relations:
            groups[relation_mention.untyped_key].append(relation_mention)
        return groups

    @cached_property
    def _mentions_by_span(self) -> dict[tuple[object, ...], Mention]:
        return {mention.span_key: mention for mention in self.entities}

    def _apply_pin(self, row_id: int, pin: Document, decision: int, is_accepted: bool) -> None:
        """Restore accepted relations that the annotations lack. Apply ``decision`` even if entity types changed."""
        for entity in pin.entities if is_accepted else ():
            mention = create_mention(entity)
            if self._mentions_by_span.setdefault(mention.span_key, mention) == mention:
                self.entities.setdefault(mention, entity)
        for pinned, relation in iter_relation_mentions(pin, self._rules):
            candidates = self._relations_by_untyped_key[pinned.untyped_key]
            spans = pinned.head.span_key, pinned.tail.span_key
            equal = [item for item in candidates if (item.head.span_key, item.tail.span_key) == spans]
            if is_accepted and not equal:
                head, tail = self._resolve_mention(pinned.head), self._resolve_mention(pinned.tail)
                candidates.append(pinned := RelationMention(head, pinned.relation, tail))
                self.relations[pinned] = Provenance(row_id, relation.score)
            matches = [pinned] if pinned in self.relations else equal
            for match in matches or [item for item in candidates if self.relations[item].decision is None]:
                self.relations[match].decision = decision

    def _resolve_mention(self, mention: Mention) -> Mention:
        return mention if mention in self.entities else self._mentions_by_span[mention.span_key]
