"""The documents of a graph whose labels a person annotated or accepted, for an annotation tool."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.documents.doccano import PREDICTED_SUFFIX
from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.quotes import Span
from hf_kg.graph.review.judgments import group_quotes_by_status, is_within_span
from hf_kg.graph.storage.annotations import (
    IMPORTED_PREFIX,
    TRIPLE_PREFIX,
    Mention,
    TextAnnotations,
    create_mention,
    decode_annotations,
    iter_relation_mentions,
    list_scores,
)
from hf_kg.graph.storage.document_store import parse_document_id

SELECT_REVIEWED_TEXTS = (
    "SELECT id FROM pins JOIN texts USING (digest) "
    "UNION SELECT text FROM edges JOIN evidence ON edge = edges.id WHERE status = 'rejected'"
)


class StoredDocument(NamedTuple):
    """A row of ``documents``. ``is_gold`` is true if a person annotated it."""

    text_id: int
    document: Document
    is_gold: bool


def iter_reviewed_documents(reader: GraphReader, with_predictions: bool = False) -> Iterator[Document]:
    """Yield annotated documents with the decisions applied, and the accepted passages of other documents.

    With ``with_predictions``, a passage also has its undecided predictions, with ``PREDICTED_SUFFIX`` on their labels.
    """
    remaining_text_ids = set(reader.db.fetch_column(SELECT_REVIEWED_TEXTS))
    for text_id, document, is_gold in iter_stored_documents(reader):
        if is_gold:
            yield document
        elif text_id in remaining_text_ids:
            remaining_text_ids.remove(text_id)
            yield from _iter_accepted_passages(reader, text_id, document, with_predictions)


def iter_stored_documents(reader: GraphReader, fingerprint_prefix: str = "") -> Iterator[StoredDocument]:
    """Yield the documents, except rows of triples, with the decisions applied to gold annotations."""
    reviewed_text_ids = set(reader.db.fetch_column(SELECT_REVIEWED_TEXTS))
    for text_id, text, source, name, is_numeric, annotations, fingerprint, meta in reader.db.execute(
        "SELECT texts.id, texts.text, source, name, numeric, annotations, fingerprint, meta FROM documents "
        "JOIN texts ON texts.id = documents.text WHERE instr(fingerprint, ?) != 1 AND instr(fingerprint, ?) = 1 "
        "ORDER BY source, name",
        [TRIPLE_PREFIX, fingerprint_prefix],
    ):
        document = decode_annotations(text, annotations)
        document.id, document.source = parse_document_id(name, is_numeric), reader.source_names[source]
        document.meta = json.loads(meta)
        is_imported = document.is_annotated and fingerprint.startswith(IMPORTED_PREFIX)
        if is_gold := is_imported and set(list_scores(document)) <= {None}:
            document.meta["review"] = "annotated"
            if text_id in reviewed_text_ids:
                _apply_decisions(reader, text_id, document)
        yield StoredDocument(text_id, document, is_gold)


def _apply_decisions(reader: GraphReader, text_id: int, document: Document) -> None:
    """Retype the entities of ``document``, remove its rejected relations, and add the accepted ones that it lacks."""
    annotations = TextAnnotations(reader.db, text_id, reader.rules)
    quotes = group_quotes_by_status(reader, text_id, annotations)
    for entity in document.entities:
        entity.label = annotations.retyped_spans.get((entity.start, entity.end), entity.label)
    pairs = list(iter_relation_mentions(document, reader.rules))
    document.relations = [relation for mention, relation in pairs if mention not in quotes["rejected"]]
    if document.partial:
        document.partial.negatives += [relation for mention, relation in pairs if mention in quotes["rejected"]]
    indices = {create_mention(entity): index for index, entity in enumerate(document.entities)}
    for head, label, tail in sorted(quotes["accepted"].keys() - {mention for mention, _ in pairs}):
        for mention in (head, tail):
            if indices.setdefault(mention, len(document.entities)) == len(document.entities):
                document.entities.append(replace(annotations.entities[mention], score=None, cluster=None))
        document.relations.append(Relation(indices[head], indices[tail], label))


def _iter_accepted_passages(
    reader: GraphReader, text_id: int, document: Document, with_predictions: bool
) -> Iterator[Document]:
    """Yield a document for each run of adjacent accepted quotes."""
    annotations = TextAnnotations(reader.db, text_id, reader.rules)
    quotes = group_quotes_by_status(reader, text_id, annotations)
    passages: list[Span] = []
    for start, end in sorted(quotes["accepted"].values()):
        if passages and not document.text[passages[-1][1] : start].strip():
            start, end = passages[-1][0], max(end, passages.pop()[1])
        passages.append((start, end))
    for start, end in passages:
        accepted, pending = (
            [item for item in mentions if is_within_span(item.span, start, end)]
            for mentions in (quotes["accepted"], quotes["pending"])
        )
        mentions = {mention for mention in annotations.entities if is_within_span(mention[:2], start, end)}
        confirmed = {mention for item in accepted for mention in (item.head, item.tail)}
        confirmed |= {mention for mention in mentions if mention[:2] in annotations.retyped_spans}
        indices: dict[Mention, int] = {}
        entities: list[Entity] = []
        for mention in sorted(mentions if with_predictions else confirmed):
            entity, indices[mention] = annotations.entities[mention], len(entities)
            label = entity.label if mention in confirmed else entity.label + PREDICTED_SUFFIX
            entities.append(
                Entity(entity.start - start, entity.end - start, label, classes=entity.classes, meta=entity.meta)
            )
        relations = [Relation(indices[head], indices[tail], label) for head, label, tail in accepted]
        for head, label, tail in pending if with_predictions else ():
            relations.append(Relation(indices[head], indices[tail], label + PREDICTED_SUFFIX))
        meta = {key: value for key, value in document.meta.items() if key != "page_starts"}
        meta |= {"review": "partial" if pending or mentions != confirmed else "complete", "offset": start}
        meta |= {"unreviewed_entities": len(mentions - confirmed), "unreviewed_relations": len(pending)}
        passage_id = document.id if len(passages) == 1 else f"{document.id}@{start}"
        yield Document(document.text[start:end], entities, relations, passage_id, meta=meta, source=document.source)
