"""Index lookups of the edges at an entity, whose cost is bounded by the size of their result even at a hub."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys

_DIRECTIONS = ("head", "tail"), ("tail", "head")


class Node(NamedTuple):
    """An entity's key, its number of edges, and its ``scope`` column."""

    key: int
    degree: int
    scope: str


class Link(NamedTuple):
    """An edge that is not rejected, as seen from the entity ``origin``. ``qualifiers`` is a JSON list."""

    edge: int
    origin: int
    relation: str
    qualifiers: str
    score: float
    neighbor: Node


def load_nodes(db: Database, keys: Iterable[int]) -> list[Node]:
    """Return the entities with these ``keys``, highest degree first."""
    query = f"SELECT id, degree, scope FROM entities WHERE id {IN_KEYS} ORDER BY degree DESC, id"
    return list(map(Node._make, db.execute(query, [encode_keys(keys)])))


def read_best_links(db: Database, key: int, limit: int, min_score: float = 0.0) -> list[Link]:
    """Return at most ``limit`` links of an entity: the best of each relation and direction, then the second best, …"""
    groups = [
        _select_links(db, origin, other, f"{origin} = ? AND relation = ? ORDER BY score DESC", min_score, key, relation)
        for origin, other in _DIRECTIONS
        for relation in _iter_relations(db, origin, key)
    ]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), limit))


def read_links_between(db: Database, node: Node, other_keys: Collection[int], min_score: float = 0.0) -> list[Link]:
    """Return the links from ``node`` to ``other_keys``, by reading the smaller of its edges and ``other_keys``."""
    if node.degree <= len(other_keys):
        selections = (_select_links(db, *ends, f"{ends[0]} = ?", min_score, node.key) for ends in _DIRECTIONS)
        return [link for link in chain.from_iterable(selections) if link.neighbor.key in other_keys]
    parameters = node.key, encode_keys(other_keys)
    return [
        link
        for origin, other in _DIRECTIONS
        for link in _select_links(
            db, origin, other, f"{origin} = ? AND {other} {IN_KEYS}", min_score, *parameters, index="edges_by_head"
        )
    ]


def _select_links(
    db: Database, origin: str, other: str, condition: str, min_score: float, *parameters: object, index: str = ""
) -> Iterator[Link]:
    query = (
        f"SELECT edges.id, {origin}, relation, qualifiers, score, {other}, degree, scope "
        f"FROM edges {index and f'INDEXED BY {index}'} CROSS JOIN entities ON entities.id = {other} "
        f"WHERE {IS_ACTIVE_EDGE} AND score >= ? AND {condition}"
    )
    for edge, key, relation, qualifiers, score, *neighbor in db.execute(query, [min_score, *parameters]):
        yield Link(edge, key, relation, qualifiers, score, Node(*neighbor))


def _iter_relations(db: Database, column: str, key: int) -> Iterator[str]:
    """Yield the distinct relations of the edges whose ``column`` is ``key``, with one index seek for each."""
    query = f"SELECT min(relation) FROM edges WHERE {column} = ? AND relation"
    relation = db.fetch_value(f"{query} >= ''", key)
    while relation is not None:
        yield relation
        relation = db.fetch_value(f"{query} > ?", key, relation)
