"""The decisions that add or relabel an edge. Each pins relation mentions that no annotation has, as accepted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError
from hf_kg.graph.fusion.names import normalize_type
from hf_kg.graph.queries.reader import IS_FORM_OF_ENTITY, GraphReader
from hf_kg.graph.quotes import QuoteLocator, Span
from hf_kg.graph.review.decisions import create_pins, insert_decision, insert_verdicts, load_edge_identity
from hf_kg.graph.review.entity_corrections import select_mentions
from hf_kg.graph.review.labels import parse_text, resolve_relation, resolve_type
from hf_kg.graph.storage.annotations import TextAnnotations
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys
from hf_kg.graph.storage.decisions import EdgeIdentity
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.graph.storage.document_store import MAX_LISTED_ITEMS, find_documents

type _MentionPair = tuple[Entity, Entity]


class EdgeEnd(NamedTuple):
    """The head or tail of an edge to add: an id, name, alias or exact text, and optionally its entity type."""

    reference: str
    type: str | None


class _Candidate(NamedTuple):
    """A passage that contains both ends. A mention that is not annotated has an empty ``label``."""

    text_id: int
    passage: str
    mentions: _MentionPair


def add_edge(
    db: Database, ends: tuple[EdgeEnd, EdgeEnd], relation: str, document: str | None, quote: str | None
) -> int:
    """Implement ``Graph.add_edge``."""
    reader, relation = GraphReader(db), resolve_relation(db, relation)
    references = [parse_text(end.reference, "name") for end in ends]
    candidates = list(islice(_iter_candidates(reader, references, document, quote), MAX_LISTED_ITEMS))
    names = " and ".join(map(repr, references))
    if not candidates:
        hint = "Write each as the document spells it. If they are in different sentences, pass --quote with both"
        raise InputError(f"No {'occurrence of the quote' if quote else 'sentence'} contains both {names}", hint)
    if len(candidates) > 1:
        query = "SELECT source, name, numeric FROM documents WHERE text = ? LIMIT 1"
        choices = [
            f"{reader.list_document_references(query, text_id)[0]} {passage!r:.120}"
            for text_id, passage, _ in candidates
        ]
        hint = f"Select one with --document or --quote: {'; '.join(choices)}"
        raise InputError(f"Several passages contain both {names}", hint)
    [(text_id, _, mentions)] = candidates
    head, tail = (_assign_type(reader, mention, end) for mention, end in zip(mentions, ends, strict=True))
    decision = insert_decision(db, "add")
    _pin_relations(db, decision, relation, {text_id: [(head, tail)]})
    return decision


def relabel_edge(db: Database, edge_id: str, relation: str, reverse: bool) -> int:
    """Implement ``Graph.relabel_edge``."""
    edge, rules, relation = load_edge_identity(db, edge_id), db.load_rules(), resolve_relation(db, relation)
    head, tail = (edge.tail, edge.head) if reverse else (edge.head, edge.tail)
    if (new_edge := EdgeIdentity(head, relation, tail, edge.qualifiers).canonicalize(rules)) == edge:
        raise InputError(f"The edge already has the relation {edge.relation!r}", "Pass another relation, or --reverse")
    rows_by_text = defaultdict(list)
    query = "SELECT text, position, head_start, head_end FROM evidence WHERE edge = ?"
    for text_id, position, *head_span in db.execute(query, [edge.key]):
        rows_by_text[text_id].append((position, tuple(head_span)))
    pairs_by_text: dict[int, list[_MentionPair]] = defaultdict(list)
    for text_id, rows in rows_by_text.items():
        relation_mentions = list((annotations := TextAnnotations(db, text_id, rules)).relations)
        for position, head_span in rows:
            first, _, second = relation_mentions[position]
            pair = annotations.entities[first], annotations.entities[second]
            # The mentions of a symmetric relation are ordered by offset, and its evidence by entity key.
            pairs_by_text[text_id].append(pair if (first[:2] == head_span) != reverse else pair[::-1])
    decision = insert_decision(db, "relabel")
    insert_verdicts(db, "reject", [[edge]], parent=decision)
    if pairs_by_text:
        _pin_relations(db, decision, relation, pairs_by_text)
    else:
        tables = DerivedTables(db)
        db.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, true)", [decision, *new_edge])
        tables.update(())
    return decision


def _pin_relations(db: Database, decision: int, relation: str, pairs_by_text: Mapping[int, list[_MentionPair]]) -> None:
    """Pin ``relation`` between each pair of mentions, and record a verdict for the edge that results."""
    tables = DerivedTables(db)
    for text_id, pairs in pairs_by_text.items():
        annotations = TextAnnotations(db, text_id, tables.rules)
        relations = [Relation(2 * index, 2 * index + 1, relation) for index in range(len(pairs))]
        pin = annotations.encode_pin(Document(annotations.text, [end for pair in pairs for end in pair], relations))
        db.execute("INSERT INTO pins VALUES (?, ?, ?)", [annotations.digest, decision, pin])
        # The complete pin also has the other names of both entities, which depend on fusion with the new mentions.
        annotations = TextAnnotations(db, text_id, tables.rules)
        positions = [index for index, item in enumerate(annotations.relations.values()) if item.decision == decision]
        db.executemany("REPLACE INTO pins VALUES (?, ?, ?)", create_pins(annotations, {decision: positions}, tables))
    tables.update(pairs_by_text)
    db.execute(
        "INSERT INTO verdicts SELECT ?1, head, relation, tail, qualifiers, false FROM edges "
        "WHERE id IN (SELECT edge FROM evidence WHERE decision = ?1)",
        [decision],
    )


def _iter_candidates(
    reader: GraphReader, references: list[str], document: str | None, quote: str | None
) -> Iterator[_Candidate]:
    """Yield the closest pair of mentions in each sentence, or each occurrence of ``quote``, that has both ends."""
    db, tables = reader.db, DerivedTables(reader.db)
    entity_keys = [reader.find_entity_keys(reference) for reference in references]
    text_ids = set.intersection(*map(partial(_find_text_ids, db), references, entity_keys, strict=True))
    if document is not None:
        query = f"SELECT text FROM documents WHERE id {IN_KEYS}"
        text_ids &= set(db.fetch_column(query, encode_keys(find_documents(db, document))))
    for text_id in sorted(text_ids):
        annotations = TextAnnotations(db, text_id, tables.rules)
        text, locator = annotations.text, QuoteLocator(annotations.text)
        quote_spans = [match.span() for match in _compile_pattern(quote).finditer(text)] if quote else []
        mentions_by_passage: dict[Span, tuple[list[Entity], list[Entity]]] = defaultdict(lambda: ([], []))
        for index, (reference, keys) in enumerate(zip(references, entity_keys, strict=True)):
            for mention in _list_mentions(annotations, select_mentions(annotations, tables, *keys), reference):
                for start, end in quote_spans if quote else [locator.find_sentence(mention.start, mention.end)]:
                    if start <= mention.start and mention.end <= end:
                        mentions_by_passage[start, end][index].append(mention)
        for (start, end), (heads, tails) in sorted(mentions_by_passage.items()):
            if pairs := [pair for pair in product(heads, tails) if _measure_gap(pair) >= 0]:
                yield _Candidate(text_id, text[start:end], min(pairs, key=_measure_gap))


def _find_text_ids(db: Database, reference: str, entity_keys: set[int]) -> set[int]:
    """Return the ids of the texts that mention one of ``entity_keys``, or contain the first word of ``reference``."""
    text_ids = set(db.fetch_column("SELECT id FROM texts WHERE instr(text, ?)", reference.split()[0]))
    query = f"SELECT text FROM namings WHERE {IS_FORM_OF_ENTITY}"
    return text_ids.union(*(db.fetch_column(query, key) for key in entity_keys))


def _list_mentions(annotations: TextAnnotations, annotated: list[Entity], reference: str) -> list[Entity]:
    """Return ``annotated``, and an entity without a label for each other occurrence of ``reference``."""
    return annotated + [
        Entity(*match.span(), "", match[0])
        for match in _compile_pattern(reference).finditer(annotations.text)
        if not any(entity.start <= match.start() and match.end() <= entity.end for entity in annotated)
    ]


def _compile_pattern(text: str) -> re.Pattern[str]:
    """Return a pattern that finds ``text`` with any whitespace, but not inside a Latin word or a number."""
    boundary = "(?:(?<![A-Za-z0-9])|(?![A-Za-z0-9]))"
    return re.compile(boundary + r"\s+".join(map(re.escape, text.split())) + boundary)


def _measure_gap(pair: _MentionPair) -> int:
    """Return the number of characters between two mentions, which is negative if they overlap."""
    return max(entity.start for entity in pair) - min(entity.end for entity in pair)


def _assign_type(reader: GraphReader, mention: Entity, end: EdgeEnd) -> Entity:
    """Return ``mention`` with the requested type, or else its own, or else that of the entities with its name."""
    if end.type is not None:
        label = resolve_type(reader.db, end.type)
        if mention.label and normalize_type(mention.label) != normalize_type(label):
            raise InputError(f"{mention.text!r} has the type {mention.label!r}, not {label!r}", "Use `retype` first")
        return replace(mention, label=mention.label or label)
    if mention.label:
        return mention
    labels = {reader.load_reference(key)["type"] for key in reader.find_entity_keys(end.reference)}
    if len(labels) != 1:
        raise InputError(f"The type of {end.reference!r} is unknown", "Pass it as --head-type or --tail-type")
    return replace(mention, label=labels.pop())
