"""Selection of the edges that match the filters of ``Graph.query``."""

from collections.abc import Iterator

from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.keys import parse_edge_id
from hf_kg.graph.queries.neighborhood import find_neighborhood
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, MAX_SUMMARY_QUOTES, DocumentScope, GraphReader
from hf_kg.graph.storage.database import IN_KEYS, encode_keys
from hf_kg.graph.types import ROLES, Edge

MAX_SUMMARY_EDGES = 200
"""In a larger neighborhood, each edge has only its best evidence."""


def match_edges(
    reader: GraphReader,
    pattern: tuple[str | None, str | None, str | None],
    entity: str | None,
    hops: int,
    document: str | None,
    min_score: float,
    complete: bool,
) -> list[Edge]:
    """Implement ``Graph.query``. ``pattern`` is ``(head, relation, tail)``."""
    scope = None if document is None else DocumentScope(reader.db, document)
    keys = set(scope.evidence_rows) if scope else None
    hops_by_edge: dict[int, int] = {}
    is_complete = complete or hops == 1
    if entity is not None:
        hops_by_edge = find_neighborhood(reader.db, reader.find_entity_keys(entity), hops, min_score, is_complete)
        keys = set(hops_by_edge) if keys is None else keys.intersection(hops_by_edge)
    filters: dict[str, object] = {f"{IS_ACTIVE_EDGE} AND score >= ?": min_score}
    if keys is not None:
        filters[f"edges.id {IN_KEYS}"] = encode_keys(keys)
    max_quotes = MAX_SUMMARY_QUOTES if len(hops_by_edge) <= MAX_SUMMARY_EDGES else 1
    edges = _match_pattern(reader, pattern, filters, -1 if is_complete or scope else max_quotes, scope)
    return sorted(edges, key=lambda edge: (hops_by_edge.get(parse_edge_id(edge["id"]), 0), _get_sort_key(edge)))


def _match_pattern(
    reader: GraphReader,
    pattern: tuple[str | None, str | None, str | None],
    filters: dict[str, object],
    max_quotes: int,
    scope: DocumentScope | None,
) -> list[Edge]:
    """Return the edges that match ``pattern`` and ``filters``, which maps SQL conditions to their parameters."""
    head, relation, tail = pattern
    is_inverse = False
    if relation is not None:
        stored_relation, is_inverse = reader.rules.resolve_inverse(relation)
        filters = filters | {"normalize_name(relation) = ?": normalize_name(stored_relation)}

    def select_edges(references: tuple[str | None, str | None], *conditions: str) -> Iterator[Edge]:
        parameters = filters | {
            f"{role} {IN_KEYS}": encode_keys(reader.find_entity_keys(reference))
            for role, reference in zip(ROLES, references, strict=True)
            if reference is not None
        }
        edges = reader.iter_edges(" AND ".join([*parameters, *conditions]), parameters.values(), max_quotes, scope)
        return (reader.add_evidence_count(edge, max_quotes) for edge in edges)

    if relation is not None and is_inverse:
        return [_reverse_edge(edge, relation) for edge in select_edges((tail, head))]
    edges = {edge["id"]: edge for edge in select_edges((head, tail))}
    for edge in select_edges((tail, head), "is_symmetric(relation)") if head or tail else ():
        edges.setdefault(edge["id"], _reverse_edge(edge, edge["relation"]))
    return list(edges.values())


def _get_sort_key(edge: Edge) -> tuple[float | str, ...]:
    head, tail = edge["head"], edge["tail"]
    return -edge["score"], -len(edge["evidence"]), head["name"], head["id"], edge["relation"], tail["name"], edge["id"]


def _reverse_edge(edge: Edge, relation: str) -> Edge:
    evidence = [item | {"head": item["tail"], "tail": item["head"]} for item in edge["evidence"]]
    return edge | {"head": edge["tail"], "relation": relation, "tail": edge["head"], "evidence": evidence}
