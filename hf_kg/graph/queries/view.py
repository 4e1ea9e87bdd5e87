"""The read-only interface of a stored graph. Exports, suggestions and the viewer depend on it, not on ``Graph``."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Self

from hf_kg.common.spelling import find_nearest_names, format_hint
from hf_kg.errors import InputError
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.keys import compute_key, format_edge_id, format_entity_id, parse_entity_id
from hf_kg.graph.queries.context import assemble_context
from hf_kg.graph.queries.matching import match_edges
from hf_kg.graph.queries.mentions import list_mentions
from hf_kg.graph.queries.overview import select_overview_keys
from hf_kg.graph.queries.paths import DEFAULT_MAX_HOPS, DEFAULT_PATH_COUNT, search_paths
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, MAX_OVERVIEW_ALIASES, MAX_SUMMARY_QUOTES, GraphReader, is_negated
from hf_kg.graph.queries.statistics import compute_statistics, count_rows
from hf_kg.graph.queries.synonyms import find_synonymous_relations
from hf_kg.graph.storage.database import DATABASE_FILE, IN_KEYS, encode_keys
from hf_kg.graph.storage.decisions import EdgeIdentity
from hf_kg.graph.storage.migration import connect_for_reading
from hf_kg.graph.types import ROLES, Context, Edge, EntityMention, Event, GraphEntity, Statistics, Suggestion, Triple


class GraphView:
    """The queries of a graph. Each call reads one committed state, from any thread or process.

    Attributes:
        directory: The absolute path of the graph's directory.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._snapshot_reader: GraphReader | None = None
        self._min_score = 0.0

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """Return a context manager for a copy of the graph whose queries all read the same committed state.

        Use it for calls whose results must be consistent while another process may be writing.
        """
        with self.open_reader() as reader:
            yield self._bind_reader(reader)

    @contextmanager
    def open_reader(self) -> Iterator[GraphReader]:
        """Return a context manager for a ``GraphReader``: the snapshot's, or one in a new read transaction."""
        if self._snapshot_reader:
            yield self._snapshot_reader
            return
        with connect_for_reading(self.directory / DATABASE_FILE) as db:
            db.execute("BEGIN")
            yield GraphReader(db)

    @property
    def rules(self) -> Rules:
        """The fusion rules that are stored in the graph."""
        with self.open_reader() as reader:
            return reader.rules

    def query(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        entity: str | None = None,
        hops: int = 1,
        document: str | int | None = None,
        min_score: float = 0.0,
        complete: bool = False,
    ) -> list[Edge]:
        """Return the edges that match all filters. Symmetric and inverse relations match in either direction.

        Args:
            head: The id, name or alias of the head entity. ``None`` matches any entity.
            relation: A relation name, in any letter case. ``None`` matches any relation.
            tail: The id, name or alias of the tail entity. ``None`` matches any entity.
            entity: The id, name or alias of an entity at either end. ``None`` matches any entity.
            hops: The maximum distance from ``entity``, in edges of either direction. The search does not continue
                through a value or a negated edge.
            document: A document id, ``FILE:ID``, a file or a directory. Only its edges and evidence are returned.
            min_score: The minimum edge score.
            complete: Whether to lift the limits that apply if ``hops`` exceeds 1: 1,000 edges, with an
                ``InputWarning``, and five items of ``evidence`` for each edge (one above 200 edges), with
                ``evidence_count``.

        Returns:
            The edges that are not rejected: nearest to ``entity`` first, then highest score first. An unknown name
            matches no edge, and ``check_names`` reports it.

        Raises:
            InputError: If ``document`` is unknown or ambiguous, or ``hops`` is less than 1 or lacks ``entity``.
        """
        _check_positive(hops=hops)
        if hops > 1 and entity is None:
            raise InputError(f"hops={hops} requires an entity", "Pass the entity to start from, as --entity")
        with self.open_reader() as reader:
            reference = None if document is None else str(document)
            return match_edges(reader, (head, relation, tail), entity, hops, reference, min_score, complete)

    def find_paths(
        self,
        first: str,
        second: str,
        *,
        max_hops: int = DEFAULT_MAX_HOPS,
        top_k: int = DEFAULT_PATH_COUNT,
        min_score: float = 0.0,
    ) -> list[list[Edge]]:
        """Return the best paths between two entities. Short paths with high scores and without hubs rank first.

        A path follows edges in either direction. It has no negated or rejected edge, and passes through no value.

        Args:
            first: The id, name or alias of the entity at which each path starts.
            second: The id, name or alias of the entity at which each path ends.
            max_hops: The maximum number of edges in a path.
            top_k: The maximum number of paths.
            min_score: The minimum edge score.

        Returns:
            The paths, best first, each as its edges from ``first`` to ``second``. An edge keeps its own direction,
            and has at most five items of ``evidence``. The list is empty only if there is no such path.

        Raises:
            InputError: If a name is unknown, both name the same entity, or a number is out of range.
        """
        _check_positive(max_hops=max_hops, top_k=top_k)
        _check_min_score(min_score)
        with self.open_reader() as reader:
            return search_paths(reader, first, second, max_hops, top_k, min_score)

    def find_mentions(self, entity: str, *, limit: int | None = None) -> list[EntityMention]:
        """Return the mentions of an entity under any of its names, whether or not they are part of an edge.

        Args:
            entity: An id, a name or an alias.
            limit: The maximum number of mentions. ``None`` returns all.

        Returns:
            The mentions, ordered by source, document and offset.

        Raises:
            InputError: If ``entity`` is unknown, or ``limit`` is less than 1.
        """
        _check_positive(limit=limit)
        with self.open_reader() as reader:
            return list_mentions(reader, reader.require_entity_keys(entity), limit)

    def get_statistics(self, top_k: int = 10) -> Statistics:
        """Return the counts by entity type and by relation, and the most central entities.

        Args:
            top_k: The maximum number of central entities.

        Raises:
            InputError: If ``top_k`` is less than 1.
        """
        _check_positive(top_k=top_k)
        with self.open_reader() as reader:
            return compute_statistics(reader.db, top_k)

    def build_context(self, question: str, max_characters: int = 4000, *, min_score: float = 0.0) -> str:
        """Return facts and numbered, cited quotes about the entities that a question names, as text for a prompt.

        Args:
            question: A question or a list of names, in English or Chinese.
            max_characters: The maximum length of the result.
            min_score: The minimum edge score.

        Returns:
            The text. It is empty, with an ``InputWarning``, if ``question`` names no entity or no quote fits.

        Raises:
            InputError: If a number is out of range.
        """
        return self.retrieve_context(question, max_characters, min_score=min_score)["text"]

    def retrieve_context(self, question: str, max_characters: int = 4000, *, min_score: float = 0.0) -> Context:
        """Return the text of ``build_context`` with its entities, facts and quotes. The arguments are the same.

        Raises:
            InputError: If a number is out of range.
        """
        _check_positive(max_characters=max_characters)
        _check_min_score(min_score)
        with self.open_reader() as reader:
            return assemble_context(reader, question, max_characters, min_score)

    def events(self, ids: Iterable[str] | None = None) -> Iterator[Event]:
        """Yield events with their arguments, ordered by id.

        Args:
            ids: Entity ids, of which those of events are used. ``None`` yields all events.

        Raises:
            InputError: If an item of ``ids`` is not an entity id.
        """
        with self.open_reader() as reader:
            query = "SELECT id, name, type FROM entities WHERE scope = 'event'"
            parameters = [] if ids is None else [encode_keys(map(parse_entity_id, ids))]
            condition = f"head = ? AND {IS_ACTIVE_EDGE} AND score >= ?"
            for key, name, label in reader.db.execute(query + (f" AND id {IN_KEYS}" if parameters else ""), parameters):
                edges = reader.iter_edges(condition, [key, self._min_score])
                arguments = sorted(edges, key=lambda edge: (edge["relation"], -edge["score"], edge["tail"]["name"]))
                yield {"id": format_entity_id(key), "name": name, "type": label, "arguments": arguments}

    def filter_edges(self, min_score: float) -> Self:
        """Return a copy whose ``edges``, ``events``, ``get_counts`` and ``get_suggestions`` omit low-scoring edges.

        Args:
            min_score: The minimum edge score.

        Raises:
            InputError: If ``min_score`` is not between 0 and 1.
        """
        _check_min_score(min_score)
        graph = copy(self)
        graph._min_score = min_score
        return graph

    def edges(self) -> Iterator[Edge]:
        """Yield every edge that is not rejected, ordered by id, without loading all of them into memory."""
        with self.open_reader() as reader:
            yield from reader.iter_edges(f"{IS_ACTIVE_EDGE} AND score >= ?", [self._min_score])

    def entities(self, ids: Iterable[str] | None = None) -> Iterator[GraphEntity]:
        """Yield entities with their aliases.

        Args:
            ids: The ids of the entities to yield. ``None`` yields all entities.

        Raises:
            InputError: If an item of ``ids`` is not an entity id.
        """
        with self.open_reader() as reader:
            yield from reader.entities(None if ids is None else map(parse_entity_id, ids))

    def triples(self) -> list[Triple]:
        """Return the distinct ``(head id, relation, tail id)`` of the edges that are neither rejected nor negated."""
        return self._select_triples(IS_ACTIVE_EDGE)

    def get_rejected_triples(self) -> set[Triple]:
        """Return the ``(head id, relation, tail id)`` of the rejected edges that are not negated."""
        return set(self._select_triples("status = 'rejected'"))

    def find_entities(self, name: str) -> list[GraphEntity]:
        """Return the entities whose id, name or alias is ``name``."""
        with self.open_reader() as reader:
            return list(reader.entities(reader.find_entity_keys(name)))

    def check_names(self, head: str | None = None, relation: str | None = None, tail: str | None = None) -> None:
        """Check that the graph has the entities and the relation of a query. The arguments are those of ``query``.

        Raises:
            InputError: If a name is unknown. The hint lists the nearest known names.
        """
        with self.open_reader() as reader:
            for name in (head, tail):
                if name is not None:
                    reader.require_entity_keys(name)
            if relation is None:
                return
            labels, rules = sorted(reader.db.fetch_column("SELECT DISTINCT relation FROM edges")), reader.rules
        if normalize_name(rules.resolve_inverse(relation)[0]) not in map(normalize_name, labels):
            nearest_names = find_nearest_names(relation, [*labels, *rules.inverse], normalize=normalize_name)
            suggestions = list(dict.fromkeys([*find_synonymous_relations(relation, labels), *nearest_names]))
            hint = format_hint(suggestions) or f"Choose from: {', '.join(labels) or 'none'}"
            raise InputError(f"No edge has the relation {relation!r}", hint)

    def is_ambiguous(self, name: str, entity_type: str) -> bool:
        """Return whether more than one entity has this ``name`` and ``entity_type``."""
        query = (
            "SELECT DISTINCT entities.id FROM names LEFT JOIN members USING (form) "
            "CROSS JOIN entities ON entities.id = coalesce(entity, form) "
            "WHERE folded = ? AND entities.name = ? AND entities.type = ? LIMIT 2"
        )
        with self.open_reader() as reader:
            return len(reader.db.fetch_column(query, compute_key(normalize_name(name)), name, entity_type)) > 1

    def list_merges(self) -> Iterator[GraphEntity]:
        """Yield the entities that have ``merges``, each with the first few ``documents`` that mention it."""
        with self.open_reader() as reader:
            yield from (reader.add_documents(entity) for entity in reader.entities() if entity["merges"])

    def get_counts(self) -> dict[str, int]:
        """Return the counts of ``documents``, ``entities``, ``edges`` and ``evidence``, without rejected edges."""
        with self.open_reader() as reader:
            return count_rows(reader.db, self._min_score)

    def get_source_paths(self) -> dict[str, Path]:
        """Return the absolute path for each value that ``evidence["source"]`` can have."""
        with self.open_reader() as reader:
            return {reader.source_names[path]: Path(path) for path in reader.source_paths}

    def get_edge_id(self, head: str, relation: str, tail: str) -> str:
        """Return the id of the edge ``relation`` between the entity ids ``head`` and ``tail``, even if absent."""
        identity = EdgeIdentity(parse_entity_id(head), relation, parse_entity_id(tail))
        return format_edge_id(identity.canonicalize(self.rules).key)

    def get_suggestions(self) -> list[Suggestion]:
        """Return the stored suggestions, except those that were decided or whose supporting documents changed."""
        with self.open_reader() as reader:
            suggestions = map(json.loads, reader.db.fetch_column("SELECT details FROM suggestions ORDER BY position"))
        return [item for item in suggestions if not self._min_score or item["score"] >= self._min_score]

    def get_overview_edges(self, limit: int) -> list[Edge]:
        """Return a sample of the graph: its highest-scoring edges, and those of the entities of highest degree.

        Args:
            limit: The maximum number of edges.

        Returns:
            Edges with truncated ``evidence`` and an ``evidence_count``. Their heads and tails are ``GraphEntity``
            dictionaries with truncated ``aliases``.
        """
        with self.open_reader() as reader:
            selected_keys = select_overview_keys(reader.db, limit)
            edges = reader.load_edges(selected_keys, MAX_SUMMARY_QUOTES)
            entity_keys = {parse_entity_id(edge[role]["id"]) for edge in edges for role in ROLES}
            entities = {entity["id"]: entity for entity in reader.entities(entity_keys, MAX_OVERVIEW_ALIASES)}
            for key, edge in zip(sorted(selected_keys), edges, strict=True):
                edge["head"], edge["tail"] = entities[edge["head"]["id"]], entities[edge["tail"]["id"]]
                edge["evidence_count"] = reader.db.fetch_value("SELECT count(*) FROM evidence WHERE edge = ?", key)
        return edges

    def _select_triples(self, condition: str) -> list[Triple]:
        query = f"SELECT head, relation, tail, qualifiers FROM edges WHERE {condition} ORDER BY id"
        with self.open_reader() as reader:
            rows = dict.fromkeys(row[:3] for row in reader.db.execute(query) if not is_negated(row[3]))
        return [(format_entity_id(head), relation, format_entity_id(tail)) for head, relation, tail in rows]

    def _bind_reader(self, reader: GraphReader) -> Self:
        graph = copy(self)
        graph._snapshot_reader = reader
        return graph


def _check_positive(**arguments: int | None) -> None:
    for name, value in arguments.items():
        if value is not None and not 1 <= value <= sys.maxsize:
            hint = "Pass 1 or more" if value < 1 else f"Pass at most {sys.maxsize}"
            raise InputError(f"{name}={value} is out of range", hint)


def _check_min_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"min_score={min_score} is out of range", "Pass a number from 0 to 1")
