"""Bidirectional beam search for the lowest-cost paths between two entities.

Both sides grow one hop at a time, the side with fewer edges first. Before each step, the two frontiers are joined by
index lookups, so the last hop to a hub never reads the hub's edges.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product, takewhile
from typing import NamedTuple

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.graph.queries.adjacency import Link, Node, load_nodes, read_best_links, read_links_between
from hf_kg.graph.queries.reader import GraphReader, is_negated
from hf_kg.graph.storage.database import Database
from hf_kg.graph.types import Edge

DEFAULT_MAX_HOPS, DEFAULT_PATH_COUNT = 4, 3
SCORE_WEIGHT, DEGREE_WEIGHT, MIN_SCORE = 2.0, 0.5, 1e-6
BEAM_WIDTH, BEAM_GROWTH = 200, 8
"""The number of edges that one step reads, and its growth factor if a pruned search finds no path."""
JOIN_FACTOR = 4
"""A join may look up this many times ``BEAM_WIDTH`` edges."""


def compute_edge_cost(score: float) -> float:
    """Return the cost of an edge: 1 for a score of 1, and 2.4 for a score of 0.5."""
    return 1 - SCORE_WEIGHT * math.log(min(max(score, MIN_SCORE), 1))


def compute_node_cost(degree: int) -> float:
    """Return the cost of passing through an entity: 0.3 for a degree of 2, and 2.3 for a degree of 100."""
    return DEGREE_WEIGHT * math.log(degree)


class _Path(NamedTuple):
    cost: float
    nodes: tuple[int, ...]
    edges: tuple[int, ...]


type _Frontier = dict[Node, list[_Path]]


def search_paths(
    reader: GraphReader, first: str, second: str, max_hops: int, top_k: int, min_score: float
) -> list[list[Edge]]:
    """Implement ``Graph.find_paths``."""
    first_keys, second_keys = reader.require_entity_keys(first), reader.require_entity_keys(second)
    if first_keys == second_keys:
        raise InputError(f"{first!r} and {second!r} are the same entity", "Pass two different entities")
    paths, is_pruned = find_path_keys(reader.db, first_keys, second_keys, max_hops, top_k, min_score)
    if is_pruned:
        logger.info("The search skipped some edges of hubs, so there may be other paths through them")
    edges = reader.summarize_edges({key for path in paths for key in path})
    return [[edges[key] for key in path] for path in paths]


def find_path_keys(
    db: Database, first_keys: Iterable[int], second_keys: Iterable[int], max_hops: int, top_k: int, min_score: float
) -> tuple[list[tuple[int, ...]], bool]:
    """Return the edge keys of each path, best first, and whether the search was pruned.

    The beam widens until there is a path or nothing is pruned.
    """
    ends = load_nodes(db, first_keys), load_nodes(db, second_keys)
    search = _Search(db, top_k, min_score, BEAM_WIDTH)
    while not (paths := search.run(*ends, max_hops)) and search.is_pruned:
        search = _Search(db, top_k, min_score, search.beam_width * BEAM_GROWTH)
    return [path.edges for path in paths], search.is_pruned


class _Search:
    """One search. ``is_pruned`` records whether ``beam_width`` excluded an edge that could improve the result."""

    def __init__(self, db: Database, top_k: int, min_score: float, beam_width: int) -> None:
        self.db, self.top_k, self.min_score, self.beam_width = db, top_k, min_score, beam_width
        self.is_pruned = False
        self.paths: list[_Path] = []

    @property
    def cost_bound(self) -> float:
        return self.paths[-1].cost if len(self.paths) == self.top_k else math.inf

    def run(self, sources: list[Node], targets: list[Node], max_hops: int) -> list[_Path]:
        frontiers = [{node: [_Path(0, (node.key,), ())] for node in nodes} for nodes in (sources, targets)]
        end_keys = {node.key for node in (*sources, *targets)}
        for hop in range(max_hops):
            if hop:
                side = min((0, 1), key=lambda index: sum(node.degree for node in frontiers[index]))
                frontiers[side] = self._expand_frontier(frontiers[side], frontiers[1 - side], end_keys)
            if not all(frontiers):
                break
            self._join_frontiers(*frontiers)
        return self.paths

    def _iter_nodes(self, frontier: _Frontier, opposite: _Frontier, edge_count: int) -> Iterator[Node]:
        """Yield the nodes, cheapest first, while ``edge_count`` more edges could give a path within the bound."""
        min_remaining_cost = min(paths[0].cost for paths in opposite.values()) + edge_count
        nodes = sorted(frontier, key=frontier.__getitem__)
        return takewhile(lambda node: frontier[node][0].cost + min_remaining_cost <= self.cost_bound, nodes)

    def _expand_frontier(self, frontier: _Frontier, opposite: _Frontier, end_keys: set[int]) -> _Frontier:
        extended: _Frontier = defaultdict(list)
        remaining_count = self.beam_width
        for node in self._iter_nodes(frontier, opposite, edge_count=2):
            links = read_best_links(self.db, node.key, remaining_count + 1, self.min_score)
            for link in _select_facts(links):
                neighbor = link.neighbor
                if neighbor.degree > 1 and neighbor.scope != "value" and neighbor.key not in end_keys:
                    cost = compute_edge_cost(link.score) + compute_node_cost(neighbor.degree)
                    extended[neighbor] += [
                        _Path(path.cost + cost, (*path.nodes, neighbor.key), (*path.edges, link.edge))
                        for path in frontier[node]
                        if neighbor.key not in path.nodes
                    ]
            if (remaining_count := remaining_count - len(links)) < 0:
                self.is_pruned = True
                break
        return {node: self._select_best(paths) for node, paths in extended.items() if paths}

    def _join_frontiers(self, forward: _Frontier, backward: _Frontier) -> None:
        smaller, larger = (forward, backward) if len(forward) <= len(backward) else (backward, forward)
        other_keys = {node.key for node in larger}
        remaining_count = JOIN_FACTOR * self.beam_width
        for node in self._iter_nodes(smaller, larger, edge_count=1):
            if remaining_count < 0:
                self.is_pruned = True
                break
            remaining_count -= min(node.degree, len(other_keys))
            paths = []
            for link in _select_facts(read_links_between(self.db, node, other_keys, self.min_score)):
                start, end = (node, link.neighbor) if smaller is forward else (link.neighbor, node)
                for prefix, suffix in product(forward[start], backward[end]):
                    if set(prefix.nodes).isdisjoint(suffix.nodes):
                        cost = prefix.cost + compute_edge_cost(link.score) + suffix.cost
                        edges = *prefix.edges, link.edge, *suffix.edges[::-1]
                        paths.append(_Path(cost, prefix.nodes + suffix.nodes[::-1], edges))
            self.paths = self._select_best([*self.paths, *paths])

    def _select_best(self, paths: list[_Path]) -> list[_Path]:
        """Return the ``top_k`` cheapest. Of those through the same nodes, keep one, unless they are single edges."""
        distinct_paths: dict[tuple[int, ...], _Path] = {}
        for path in sorted(paths):
            distinct_paths.setdefault(path.edges if len(path.edges) == 1 else path.nodes, path)
        return list(distinct_paths.values())[: self.top_k]


def _select_facts(links: list[Link]) -> list[Link]:
    return [link for link in links if not is_negated(link.qualifiers)]
