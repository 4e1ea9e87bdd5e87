"""Breadth-first search for the edges within a number of hops of an entity."""

import sys
import warnings
from collections.abc import Iterable

from hf_kg.errors import InputWarning
from hf_kg.graph.queries.adjacency import load_nodes, read_best_links
from hf_kg.graph.queries.reader import is_negated
from hf_kg.graph.storage.database import Database

MAX_NEIGHBORHOOD_EDGES = 1000


def find_neighborhood(db: Database, keys: Iterable[int], hops: int, min_score: float, complete: bool) -> dict[int, int]:
    """Map the key of each edge within ``hops`` of the entities ``keys`` to its hop, from 1.

    The search does not continue through a value or a negated edge. Unless ``complete``, it stops with a warning at
    ``MAX_NEIGHBORHOOD_EDGES``. Entities are expanded in ascending order of degree, so only hubs lose edges.
    """
    max_edges = sys.maxsize if complete else MAX_NEIGHBORHOOD_EDGES
    hops_by_edge: dict[int, int] = {}
    frontier = set(load_nodes(db, keys))
    visited = set(frontier)
    for hop in range(1, hops + 1):
        neighbors = set()
        for node in sorted(frontier, key=lambda node: (node.degree, node.key)):
            for link in read_best_links(db, node.key, min(node.degree, max_edges + 1), min_score):
                if len(hops_by_edge) == max_edges and link.edge not in hops_by_edge:
                    _warn_of_truncation(db, node.key, hop)
                    return hops_by_edge
                hops_by_edge.setdefault(link.edge, hop)
                if link.neighbor.scope != "value" and not is_negated(link.qualifiers):
                    neighbors.add(link.neighbor)
        if not (frontier := neighbors - visited):
            break
        visited |= frontier
    return hops_by_edge


def _warn_of_truncation(db: Database, key: int, hop: int) -> None:
    name, degree = db.execute("SELECT name, degree FROM entities WHERE id = ?", [key]).fetchone()
    message = (
        f"The search stopped at {MAX_NEIGHBORHOOD_EDGES:,} edges, in hop {hop}, at {name!r} (degree {degree:,}). "
        "Pass --complete (complete=True) for all edges, or raise --min-score"
    )
    warnings.warn(message, InputWarning, stacklevel=5)
