"""Conversion of a reviewed graph to training data: accepted edges are positives, and rejected edges negatives."""

import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hf_kg.document import PREDICTED_META_KEY, Document, Entity, PartialSupervision, Relation
from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.quotes import Span
from hf_kg.graph.review.judgments import group_quotes_by_status, is_within_span
from hf_kg.graph.review.reviewed_documents import SELECT_REVIEWED_TEXTS, iter_stored_documents
from hf_kg.graph.storage.annotations import (
    IMPORTED_PREFIX,
    TRIPLE_PREFIX,
    Mention,
    RelationMention,
    TextAnnotations,
    create_mention,
    iter_relation_mentions,
)
from hf_kg.text import normalize_layout

PASSAGE_LENGTH = 400
"""Consecutive sentences form one passage until it would exceed this many characters."""
MIN_REPLAY_COUNT, REPLAY_RATIO = 400, 3
"""The replay sample has ``REPLAY_RATIO`` passages per judged passage, and at least ``MIN_REPLAY_COUNT``."""
_CANDIDATES_PER_REPLAY_PASSAGE = 10


class TrainingData(NamedTuple):
    """The training data in a graph.

    Attributes:
        annotated: The imported annotated documents, with the decisions applied.
        judged: The passages of other documents that a decision covers, as partial documents.
        replay: A deterministic sample of the remaining passages, as partial documents without annotations.
    """

    annotated: list[Document]
    judged: list[Document]
    replay: list[Document]


def load_training_data(reader: GraphReader) -> TrainingData:
    """Return the training data of the graph. Accepted suggestions have no text, and are not part of it."""
    gold = [stored for stored in iter_stored_documents(reader, IMPORTED_PREFIX) if stored.is_gold]
    gold_ids, reviewed_ids = {stored.text_id for stored in gold}, set(reader.db.fetch_column(SELECT_REVIEWED_TEXTS))
    query = (
        "SELECT id FROM texts WHERE id IN (SELECT text FROM documents WHERE instr(fingerprint, ?) != 1) ORDER BY digest"
    )
    text_ids = [text_id for text_id in reader.db.fetch_column(query, TRIPLE_PREFIX) if text_id not in gold_ids]
    judged: list[Document] = []
    unjudged: list[tuple[Document, bool]] = []
    for text_id in sorted(text_ids, key=lambda text_id: text_id not in reviewed_ids):
        if text_id not in reviewed_ids and len(unjudged) > _CANDIDATES_PER_REPLAY_PASSAGE * _count_replay(judged):
            break
        for passage, has_predictions in _iter_passages(reader, text_id):
            if passage.entities:
                judged.append(passage)
            else:
                unjudged.append((passage, has_predictions))
    return TrainingData([stored.document for stored in gold], judged, _sample_replay(unjudged, _count_replay(judged)))


def _count_replay(judged: list[Document]) -> int:
    return max(MIN_REPLAY_COUNT, REPLAY_RATIO * len(judged))


def _sample_replay(candidates: list[tuple[Document, bool]], count: int) -> list[Document]:
    """Return ``count`` random passages. At least half have a predicted relation, if there are enough of those."""
    random.Random(0).shuffle(candidates)
    preferred = set([index for index, (_, has_predictions) in enumerate(candidates) if has_predictions][: count // 2])
    return [candidates[index][0] for index in sorted(range(len(candidates)), key=lambda i: i not in preferred)[:count]]


def _iter_passages(reader: GraphReader, text_id: int) -> Iterator[tuple[Document, bool]]:
    """Yield each passage of a text with its judgments, and whether it has an undecided relation."""
    annotations = TextAnnotations(reader.db, text_id, reader.rules)
    quotes = group_quotes_by_status(reader, text_id, annotations)
    entities, rejected = dict(annotations.entities), list(quotes["rejected"])
    # A rejection is still a negative after a later model has stopped predicting its relation.
    current_keys = {mention.untyped_key for mention in annotations.relations}
    for pin in annotations.rejected_pins:
        entities = {create_mention(entity): entity for entity in pin.entities} | entities
        rejected += [
            item for item, _ in iter_relation_mentions(pin, reader.rules) if item.untyped_key not in current_keys
        ]
    predicted_triples = _load_predicted_triples(reader, text_id, annotations) if rejected or quotes["accepted"] else {}
    positives = [_restore_triple(item, predicted_triples) for item in quotes["accepted"]]
    negatives = {*rejected, *(_restore_triple(item, predicted_triples) for item in rejected)}
    negatives |= {_reverse_triple(item, item.relation) for item in rejected if reader.rules.is_symmetric(item.relation)}
    confirmed = {mention for item in positives for mention in (item.head, item.tail)}
    confirmed |= {mention for mention in annotations.entities if mention[:2] in annotations.retyped_spans}
    query = "SELECT source, name, numeric FROM documents WHERE text = ? ORDER BY 1, 2 LIMIT 1"
    [reference] = reader.list_document_references(query, text_id)
    judged_spans = [item.span for item in (*positives, *negatives)] + [mention[:2] for mention in confirmed]
    for start, end in _split_passages(annotations.text, judged_spans):
        passage = _PassageBuilder(start, end, entities)
        passage.add_confirmed(sorted(confirmed))
        relations, partial = (
            passage.add_relations(positives),
            PartialSupervision(passage.add_relations(sorted(negatives))),
        )
        text = annotations.text[start:end]
        document = Document(text, passage.entities, relations, f"@{start}", source=reference, partial=partial)
        yield document, any(is_within_span(item.span, start, end) for item in quotes["pending"])


def _load_predicted_triples(
    reader: GraphReader, text_id: int, annotations: TextAnnotations
) -> dict[tuple[object, ...], tuple[str, bool]]:
    """Map each ``untyped_key`` to the label that the model predicted, and whether the fusion rules reversed it."""
    triples = {}
    for encoded in reader.db.fetch_column("SELECT annotations FROM documents WHERE text = ? ORDER BY 1", text_id):
        document = annotations.decode_retyped(encoded)
        for mention, relation in iter_relation_mentions(document, reader.rules):
            head, tail = (create_mention(document.entities[index]) for index in (relation.head, relation.tail))
            triples[mention.untyped_key] = relation.label, (head < tail) != (mention.head < mention.tail)
    return triples


def _restore_triple(item: RelationMention, triples: dict[tuple[object, ...], tuple[str, bool]]) -> RelationMention:
    """Return ``item`` with the label and direction that the model predicted, before inverse and symmetric rules."""
    label, is_reversed = triples.get(item.untyped_key, (item.relation, False))
    return _reverse_triple(item, label) if is_reversed else item._replace(relation=label)


def _reverse_triple(item: RelationMention, label: str) -> RelationMention:
    return RelationMention(item.tail, label, item.head)


def _split_passages(text: str, judged_spans: list[Span]) -> list[Span]:
    """Group the sentences of ``text`` into passages, without a boundary inside any of ``judged_spans``."""
    passages: list[Span] = []
    for start, end in sorted([*normalize_layout(text).split_sentences(), *judged_spans]):
        if passages and (start < passages[-1][1] or end - passages[-1][0] <= PASSAGE_LENGTH):
            start, end = passages[-1][0], max(end, passages.pop()[1])
        passages.append((start, end))
    return passages


class _PassageBuilder:
    """Collects the ``entities`` of the passage from ``start`` to ``end``, with offsets relative to ``start``."""

    def __init__(self, start: int, end: int, stored_entities: dict[Mention, Entity]) -> None:
        self.entities: list[Entity] = []
        self._start, self._end, self._stored_entities = start, end, stored_entities
        self._indices: dict[Mention | Span, int] = {}

    def add_confirmed(self, mentions: Iterable[Mention]) -> None:
        for mention in mentions:
            if is_within_span(mention[:2], self._start, self._end):
                self._add_entity(mention, self._stored_entities[mention].meta)

    def add_relations(self, items: Iterable[RelationMention]) -> list[Relation]:
        """Return the ``items`` in the passage. An end without an entity at its span is added as a prediction."""
        return [
            Relation(self._resolve_index(item.head), self._resolve_index(item.tail), item.relation)
            for item in items
            if is_within_span(item.span, self._start, self._end)
        ]

    def _resolve_index(self, mention: Mention) -> int:
        if mention[:2] not in self._indices:
            self._add_entity(mention, {PREDICTED_META_KEY: True})
        return self._indices.get(mention, self._indices[mention[:2]])

    def _add_entity(self, mention: Mention, meta: dict[str, object]) -> None:
        self._indices[mention] = self._indices[mention[:2]] = len(self.entities)
        start, end, label = mention.start - self._start, mention.end - self._start, self._stored_entities[mention].label
        self.entities.append(Entity(start, end, label, classes=list(mention.classes), meta=meta))
