"""Conversion of database rows to entities and edges, with the quotes that support each edge."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import batched, islice
from typing import Any

from hf_kg.common.spelling import MAX_NEAREST_NAMES, find_nearest_names, format_hint
from hf_kg.errors import InputError
from hf_kg.graph.fusion.across_texts import GENDERED_NAME
from hf_kg.graph.fusion.countries import find_country
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.keys import compute_key, format_edge_id, format_entity_id, parse_edge_id, parse_entity_id, parse_id
from hf_kg.graph.queries.citations import SourceNameIndex, load_cited_documents
from hf_kg.graph.quotes import extract_quote
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys
from hf_kg.graph.storage.decisions import RENAME_REASON, DecisionIndex, resolve_entities
from hf_kg.graph.storage.document_store import find_documents, parse_document_id
from hf_kg.graph.storage.sources import format_document_reference
from hf_kg.graph.types import Citation, ContextFact, Edge, EntityReference, Evidence, GraphEntity

NEGATIONS = frozenset({"negated", "negation", "absent", "denied", "否定", "否认", "阴性"})
MAX_OVERVIEW_ALIASES = 30
MIN_NAME_SIMILARITY = 70
MAX_DOCUMENTS_PER_ENTITY = 3
MAX_SUMMARY_QUOTES = 5
EDGE_BATCH_SIZE = 2000
IS_HIDDEN_EDGE = "status IN ('rejected', 'loop')"
IS_ACTIVE_EDGE = f"NOT {IS_HIDDEN_EDGE}"
IS_FORM_OF_ENTITY = "form IN (SELECT ?1 UNION SELECT form FROM members WHERE entity = ?1)"

_SELECT_EDGES = (
    "SELECT edges.id, head, heads.name, heads.type, relation, tail, tails.name, tails.type, score, status, qualifiers "
    "FROM edges CROSS JOIN entities heads ON heads.id = head CROSS JOIN entities tails ON tails.id = tail"
)
_EVIDENCE_COLUMNS = "edge, text, document, score, quote_start, quote_end, head_start, head_end, tail_start, tail_end"
_SELECT_NAMES = (
    "SELECT * FROM (SELECT name, reason FROM names WHERE form = ?1 ORDER BY reason, name LIMIT ?2) UNION "
    "SELECT name, coalesce(nullif(names.reason, ''), members.reason) "
    "FROM members CROSS JOIN names USING (form) WHERE entity = ?1 ORDER BY 1, 2 LIMIT ?2"
)


def is_negated(qualifiers: str) -> bool:
    """Return whether ``qualifiers``, a JSON list, contains a negation."""
    return qualifiers != "[]" and has_negation(json.loads(qualifiers))


def has_negation(qualifiers: list[str]) -> bool:
    return any(normalize_name(name) in NEGATIONS for name in qualifiers)


def format_predicate(edge: Edge | ContextFact) -> str:
    """Return the relation with its qualifiers, so that ``treats [negated]`` never matches ``treats``."""
    return join_qualifiers(edge["relation"], edge["qualifiers"])


def join_qualifiers(relation: str, qualifiers: list[str]) -> str:
    return " ".join([relation, *(f"[{qualifier}]" for qualifier in qualifiers)])


def compile_name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds ``name`` in normalized text, but not inside a Latin word or a number."""
    return re.compile(rf"(?<![a-z\d]){re.escape(normalize_name(name))}(?![a-z\d])")


class DocumentScope:
    """The ``row_ids`` of the documents that ``reference`` selects, and their ``evidence_rows`` by edge key."""

    def __init__(self, db: Database, reference: str) -> None:
        self.row_ids = set(find_documents(db, reference))
        self.evidence_rows: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        query = (
            f"SELECT {_EVIDENCE_COLUMNS} FROM evidence WHERE text IN (SELECT text FROM documents WHERE id {IN_KEYS})"
        )
        for row in db.execute(query, [encode_keys(self.row_ids)]):
            self.evidence_rows[row[0]].append(row)


class GraphReader:
    """Reads entities and edges within one transaction of ``db``. A ``max_*`` argument of -1 means no limit."""

    def __init__(self, db: Database) -> None:
        self.db, self.rules = db, db.load_rules()
        db.create_function("normalize_name", 1, normalize_name, deterministic=True)
        db.create_function("is_symmetric", 1, self.rules.is_symmetric, deterministic=True)
        self.load_text = lru_cache(64)(partial(db.fetch_value, "SELECT text FROM texts WHERE id = ?"))
        self.source_names = SourceNameIndex(db)
        self._load_documents = lru_cache(64)(partial(load_cited_documents, db, self.source_names))

    @cached_property
    def source_paths(self) -> list[str]:
        return self.db.fetch_column("SELECT DISTINCT source FROM documents")

    @cached_property
    def decisions(self) -> DecisionIndex:
        return DecisionIndex(self.db, self.rules)

    def iter_edges(
        self,
        condition: str,
        parameters: Iterable[object] = (),
        max_quotes: int = -1,
        scope: DocumentScope | None = None,
    ) -> Iterator[Edge]:
        """Yield the edges that satisfy the SQL ``condition``, ordered by id, with the evidence in ``scope`` or all."""
        rows = self.db.execute(f"{_SELECT_EDGES} WHERE {condition} ORDER BY edges.id", list(parameters))
        for batch in batched(rows, EDGE_BATCH_SIZE, strict=False):
            evidence_by_edge = self._load_evidence([row[0] for row in batch], max_quotes, scope)
            for key, head, head_name, head_type, relation, tail, tail_name, tail_type, *attributes in batch:
                score, status, qualifiers = attributes
                yield {
                    "id": format_edge_id(key),
                    "head": {"id": format_entity_id(head), "name": head_name, "type": head_type},
                    "relation": relation,
                    "tail": {"id": format_entity_id(tail), "name": tail_name, "type": tail_type},
                    "score": score,
                    "status": status,
                    "qualifiers": json.loads(qualifiers),
                    "evidence": sorted(evidence_by_edge[key], key=_get_evidence_sort_key),
                }

    def load_edges(self, keys: Iterable[int], max_quotes: int = -1) -> list[Edge]:
        """Return the edges with these ``keys``, ordered by key."""
        return list(self.iter_edges(f"edges.id {IN_KEYS}", [encode_keys(keys)], max_quotes))

    def summarize_edges(self, keys: Iterable[int], max_quotes: int = MAX_SUMMARY_QUOTES) -> dict[int, Edge]:
        """Return edges by key, each with at most ``max_quotes`` items of evidence."""
        edges = self.load_edges(keys, max_quotes)
        return {parse_edge_id(edge["id"]): self.add_evidence_count(edge, max_quotes) for edge in edges}

    def add_evidence_count(self, edge: Edge, max_quotes: int) -> Edge:
        """Return ``edge``, with ``evidence_count`` if ``max_quotes`` truncated its evidence."""
        if len(edge["evidence"]) != max_quotes:
            return edge
        evidence_count = self.db.fetch_value("SELECT count(*) FROM evidence WHERE edge = ?", parse_edge_id(edge["id"]))
        return edge | {"evidence_count": evidence_count} if evidence_count > max_quotes else edge

    def list_citations(self, text_id: int, offset: int, preferred_row_ids: Container[int] = ()) -> list[Citation]:
        """Return a citation of ``offset`` in each document with this text, those in ``preferred_row_ids`` first."""
        documents = sorted(self._load_documents(text_id), key=lambda item: item.row_id not in preferred_row_ids)
        return [document.cite_offset(offset) for document in documents]

    def entities(self, keys: Iterable[int] | None = None, max_aliases: int = -1) -> Iterator[GraphEntity]:
        """Yield the entities with these ``keys``, or all entities."""
        condition, parameters = ("1", []) if keys is None else (f"id {IN_KEYS}", [encode_keys(keys)])
        query = f"SELECT id, name, type, scope FROM entities WHERE {condition}"
        for key, name, label, scope in self.db.execute(query, parameters):
            rows = self.db.execute(_SELECT_NAMES, [key, max_aliases])
            # An alias can have several reasons. The empty reason sorts first, so a non-empty reason overrides it.
            reasons = {
                alias: reason or "equal name"
                for alias, reason in rows
                if alias != name or reason not in ("", RENAME_REASON, GENDERED_NAME)
            }
            entity: GraphEntity = {
                "id": format_entity_id(key),
                "name": name,
                "type": label,
                "aliases": [alias for alias in reasons if alias != name],
                "merges": [{"name": alias, "reason": reason} for alias, reason in reasons.items()],
                "value": scope == "value",
                "local": scope in ("local", "event"),
            }
            yield entity | {"event": True} if scope == "event" else entity

    def load_reference(self, key: int) -> EntityReference:
        name, label = self.db.execute("SELECT name, type FROM entities WHERE id = ?", [key]).fetchone()
        return {"id": format_entity_id(key), "name": name, "type": label}

    def find_entity_keys(self, reference: str, max_forms: int = -1, match_countries: bool = True) -> set[int]:
        """Return the keys of the entities with this id, name or alias. A merged entity's id resolves to its target.

        With ``match_countries``, any name of a country matches, even one that no document uses.
        """
        forms = self._find_forms(reference, max_forms)
        if (key := parse_id(reference, "n")) is not None:
            forms.add(key)
        elif not forms and match_countries and (country := find_country(reference)):
            forms = self._find_forms(country.name, max_forms) | self._find_forms(country.chinese_name, max_forms)
        keys = encode_keys(resolve_entities(self.db, forms).values())
        return set(self.db.fetch_column(f"SELECT id FROM entities WHERE id {IN_KEYS}", keys))

    def require_entity_keys(self, reference: str) -> set[int]:
        """Return ``find_entity_keys(reference)``. If it is empty, raise an ``InputError`` with the nearest names."""
        if not (keys := self.find_entity_keys(reference)):
            raise InputError(f"No entity has the name, alias or id {reference!r}", self.suggest_entity_names(reference))
        return keys

    def suggest_entity_names(self, name: str) -> str:
        """Return a hint with the names that contain ``name`` or are spelled like it, or an empty string."""
        known_names = self.db.fetch_column("SELECT name FROM names GROUP BY name ORDER BY sum(texts) DESC, name")
        pattern = compile_name_pattern(name)
        longer_names = (known for known in known_names if name.strip() and pattern.search(normalize_name(known)))
        # One wrong character leaves a similarity of 50% in a name of two characters, and 67% in one of three.
        min_similarity = min(MIN_NAME_SIMILARITY, 100 - 100 // max(len(name), 2) - 1)
        nearest_names = find_nearest_names(name, known_names, min_similarity, normalize_name)
        return format_hint(list(dict.fromkeys([*islice(longer_names, MAX_NEAREST_NAMES), *nearest_names])))

    def add_documents(self, entity: GraphEntity) -> GraphEntity:
        """Return a copy of ``entity`` with up to ``MAX_DOCUMENTS_PER_ENTITY`` ``documents`` that mention it."""
        references = self.list_document_references(
            "SELECT DISTINCT source, documents.name, numeric FROM namings CROSS JOIN documents USING (text) "
            f"WHERE {IS_FORM_OF_ENTITY} LIMIT {MAX_DOCUMENTS_PER_ENTITY}",
            parse_entity_id(entity["id"]),
        )
        return entity | {"documents": sorted(references)}

    def list_document_references(self, query: str, *parameters: object) -> list[str]:
        """Return ``FILE:ID`` or ``FILE`` for each ``(source, name, numeric)`` row that ``query`` selects."""
        rows = self.db.execute(query, parameters).fetchall()
        return [format_document_reference(self.source_names[path], parse_document_id(*name)) for path, *name in rows]

    def _find_forms(self, name: str, max_forms: int) -> set[int]:
        query = "SELECT DISTINCT form FROM names WHERE folded = ? LIMIT ?"
        return set(self.db.fetch_column(query, compute_key(normalize_name(name)), max_forms))

    def _load_evidence(
        self, edge_keys: Sequence[int], max_quotes: int, scope: DocumentScope | None
    ) -> dict[int, list[Evidence]]:
        """Return the evidence by edge key. Rows are processed in order of text id, so each text is loaded once."""
        if scope:
            rows = [row for key in edge_keys for row in scope.evidence_rows[key]]
        else:
            query = f"SELECT {_EVIDENCE_COLUMNS} FROM evidence WHERE edge = ? ORDER BY score DESC, digest DESC LIMIT ?"
            rows = [row for key in edge_keys for row in self.db.execute(query, [key, max_quotes])]
        evidence_by_edge = defaultdict(list)
        for edge_key, text_id, row_id, score, *offsets in sorted(rows, key=lambda row: row[1]):
            text = self.load_text(text_id)
            bounds, head, tail = zip(offsets[::2], offsets[1::2], strict=True)
            quote, quote_start, omitted = extract_quote(text, bounds, head, tail)
            citation, *copies = self.list_citations(
                text_id, min(head[0], tail[0]), scope.row_ids if scope else [row_id]
            )
            evidence: Evidence = {
                **citation,
                "quote": quote,
                "quote_start": quote_start,
                "head": {"start": head[0], "end": head[1], "text": text[head[0] : head[1]]},
                "tail": {"start": tail[0], "end": tail[1], "text": text[tail[0] : tail[1]]},
                "score": 1.0 if score is None else score,
            }
            if omitted:
                evidence["omitted"] = omitted
            if copies:
                evidence["copies"] = copies
            evidence_by_edge[edge_key].append(evidence)
        return evidence_by_edge


def _get_evidence_sort_key(evidence: Evidence) -> tuple[float | str, ...]:
    offsets = evidence["head"]["start"], evidence["head"]["end"], evidence["tail"]["start"], evidence["tail"]["end"]
    return -evidence["score"], evidence["source"], str(evidence["document"]), *offsets
