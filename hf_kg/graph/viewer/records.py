"""The page's data, as JSON records that ``parseGraph`` in ``model.js`` reads. Records refer to others by index."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, batched, chain, takewhile
from typing import Any

from hf_kg.graph.keys import parse_entity_id
from hf_kg.graph.queries.adjacency import load_nodes
from hf_kg.graph.queries.citations import list_all_citations
from hf_kg.graph.queries.mentions import iter_text_mentions
from hf_kg.graph.queries.paths import DEFAULT_MAX_HOPS, DEFAULT_PATH_COUNT, compute_edge_cost, compute_node_cost
from hf_kg.graph.queries.reader import IS_FORM_OF_ENTITY, MAX_OVERVIEW_ALIASES, GraphReader, is_negated
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.quotes import locate_in_quote
from hf_kg.graph.types import ROLES, Citation, EntityMention, Evidence, GraphEntity
from hf_kg.graph.viewer.citations import describe_citation

CHARACTERS_PER_EDGE = 150
"""A page of at most ``limit`` edges holds the mentions in at most ``limit * CHARACTERS_PER_EDGE`` characters."""
MIN_TEXT_COST = 500
"""The fixed cost of reading a text's mentions, in characters."""
MAX_COPIES_PER_QUOTE = 3
"""The number of duplicate documents that are cited for a quote, on a page with a ``limit``."""
_ENTITY_BATCH_SIZE = 2000
_ENTITY_KEYS = ("id", "name", "type", "value", "event", "aliases")

type Record = Mapping[str, object]


def iter_records(graph: GraphView, limit: int | None) -> Iterator[Record]:
    """Yield the records of a page with at most ``limit`` edges, or of the whole graph if ``limit`` is None."""
    with graph.snapshot() as snapshot, snapshot.open_reader() as reader:
        encoder, suggestions = _RecordEncoder(reader, limit), snapshot.get_suggestions()[:limit]
        yield snapshot.get_counts() | {"maxHops": DEFAULT_MAX_HOPS, "pathCount": DEFAULT_PATH_COUNT}
        if limit is None:
            isolated_keys, edges, entities = [], snapshot.edges(), reader.entities()
        else:
            isolated_keys = reader.db.fetch_column("SELECT id FROM entities WHERE degree = 0 LIMIT ?", limit)
            edges = iter(overview_edges := snapshot.get_overview_edges(limit))
            keys = {parse_entity_id(edge[role]["id"]) for edge in chain(overview_edges, suggestions) for role in ROLES}
            entities = reader.entities([*keys, *isolated_keys], MAX_OVERVIEW_ALIASES)
        yield from encoder.encode_entities(entities)
        for edge in chain(edges, suggestions):
            yield from encoder.encode_edge(edge)
        text_ids, has_all_mentions = _select_texts(reader, limit, isolated_keys)
        for text_id in text_ids:
            yield from encoder.encode_mentions(iter_text_mentions(reader, text_id, encoder.entity_indices))
        yield {"hasAllMentions": has_all_mentions}


def _select_texts(reader: GraphReader, limit: int | None, isolated_keys: list[int]) -> tuple[list[int], bool]:
    """Return the ids of the texts whose mentions the page holds, and whether these are all texts.

    If not all texts fit in ``limit``, only one for each of ``isolated_keys`` is read, since those have no evidence.
    """
    if limit is None:
        return reader.db.fetch_column("SELECT id FROM texts"), True
    max_length = limit * CHARACTERS_PER_EDGE

    def take_within_limit(text_ids: list[int]) -> list[int]:
        query = "SELECT max(length(text), ?) FROM texts WHERE id = ?"
        lengths = accumulate(reader.db.fetch_value(query, MIN_TEXT_COST, text_id) for text_id in text_ids)
        return text_ids[: sum(1 for _ in takewhile(lambda length: length <= max_length, lengths))]

    first_ids = reader.db.fetch_column("SELECT id FROM texts LIMIT ?", max_length // MIN_TEXT_COST + 1)
    if take_within_limit(first_ids) == first_ids:
        return first_ids, True
    query = f"SELECT text FROM namings WHERE {IS_FORM_OF_ENTITY} LIMIT 1"
    return take_within_limit(list(dict.fromkeys(reader.db.fetch_value(query, key) for key in isolated_keys))), False


class _RecordEncoder:
    """Assigns indices to entities and documents. Each document's citation is written once, before its first use."""

    def __init__(self, reader: GraphReader, limit: int | None) -> None:
        self.entity_indices: dict[int, int] = {}
        self._reader, self._max_copies = reader, None if limit is None else MAX_COPIES_PER_QUOTE
        self._citation_indices: dict[tuple[str, int | str], int] = {}
        self._new_citations: list[Record] = []

    def encode_entities(self, entities: Iterable[GraphEntity]) -> Iterator[Record]:
        """Yield a record for each entity. It has a ``cost`` if a path may pass through the entity."""
        for batch in batched(entities, _ENTITY_BATCH_SIZE, strict=False):
            entities_by_key: dict[int, Record] = {parse_entity_id(entity["id"]): entity for entity in batch}
            for key, degree, scope in load_nodes(self._reader.db, entities_by_key):
                self.entity_indices[key] = len(self.entity_indices)
                record = {name: value for name, value in entities_by_key[key].items() if name in _ENTITY_KEYS}
                cost = {"cost": round(compute_node_cost(degree), 6)} if degree > 1 and scope != "value" else {}
                yield record | {"degree": degree} | cost

    def encode_edge(self, edge: Mapping[str, Any]) -> Iterator[Record]:
        """Yield the record of an edge or a suggestion. It has a ``cost`` if a path may contain the edge."""
        record = {key: edge[key] for key in ("id", "relation")}
        record |= {role: self.entity_indices[parse_entity_id(edge[role]["id"])] for role in ROLES}
        if "path" in edge:
            record |= {"status": "suggested", "probability": edge["probability"], "path": edge["path"]}
        else:
            quotes = list(map(self._encode_evidence, edge["evidence"]))
            record |= {key: edge[key] for key in ("status", "score", "qualifiers")} | {"quotes": quotes}
            record["quoteCount"] = edge.get("evidence_count", len(quotes))
            if not is_negated(json.dumps(edge["qualifiers"])):
                record["cost"] = round(compute_edge_cost(edge["score"]), 6)
        yield from self._pop_new_citations()
        yield record

    def encode_mentions(self, mentions: Iterable[EntityMention]) -> Iterator[Record]:
        """Yield a record for each quote of one text, with the entity index and the offsets of each mention in it."""
        spans_by_quote = defaultdict(list)
        for mention in mentions:
            offset, index = mention["quote_start"], self.entity_indices[parse_entity_id(mention["entity"]["id"])]
            key = self._index_citation(mention), mention.get("page"), mention["quote"], offset
            spans_by_quote[key].append((index, mention["start"] - offset, mention["end"] - offset))
        yield from self._pop_new_citations()
        for (citation, page, text, _), spans in spans_by_quote.items():
            yield {"citation": citation, "page": page, "text": text, "mentions": spans}

    def _encode_evidence(self, evidence: Evidence) -> Record:
        _, *copies = list_all_citations(evidence)
        record: dict[str, object] = {"citation": self._index_citation(evidence), "text": evidence["quote"]}
        if "page" in evidence:
            record["page"] = evidence["page"]
        if copies:
            record |= {"copies": list(map(self._index_citation, copies[: self._max_copies])), "copyCount": len(copies)}
        return record | {role: locate_in_quote(evidence, role) for role in ROLES}

    def _index_citation(self, citation: Citation) -> int:
        if (key := (citation["source"], citation["document"])) not in self._citation_indices:
            self._citation_indices[key] = len(self._citation_indices)
            self._new_citations.append(describe_citation(citation))
        return self._citation_indices[key]

    def _pop_new_citations(self) -> list[Record]:
        citations, self._new_citations = self._new_citations, []
        return citations
