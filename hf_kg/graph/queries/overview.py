"""Selection of the edges that represent a graph that is too large to show. The cost depends only on the limit."""

from collections.abc import Iterator

from hf_kg.graph.queries.adjacency import read_best_links
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys

MAX_TOP_HUBS, EDGES_PER_TOP_HUB = 200, 10
SAMPLE_SIZE_FACTOR = 10
"""The highest-scoring edges are taken from a sample of this many times the limit."""


def select_overview_keys(db: Database, limit: int) -> set[int]:
    """Return at most ``limit`` edge keys. An event comes with all its arguments, as far as ``limit`` allows."""
    keys = db.fetch_column(f"SELECT id FROM edges WHERE {IS_ACTIVE_EDGE} LIMIT ?", limit + 1)
    if len(keys) <= limit:
        return set(keys)
    select_arguments = (
        "SELECT id FROM edges WHERE head = (SELECT head FROM edges CROSS JOIN entities ON entities.id = head "
        f"WHERE edges.id = ? AND scope = 'event') AND {IS_ACTIVE_EDGE} ORDER BY relation, score DESC, id"
    )
    selected_keys: set[int] = set()
    for key in _iter_ranked_keys(db, limit, keys):
        for member in () if key in selected_keys else (key, *db.fetch_column(select_arguments, key)):
            if len(selected_keys) == limit:
                return selected_keys
            selected_keys.add(member)
    return selected_keys


def _iter_ranked_keys(db: Database, limit: int, fallback_keys: list[int]) -> Iterator[int]:
    """Yield edge keys, with duplicates: those between the top hubs, the highest-scoring, then each hub's best."""
    all_hubs = db.fetch_column(
        "SELECT id FROM entities WHERE scope != 'value' ORDER BY degree DESC, id DESC LIMIT ?", limit
    )
    top_hubs = all_hubs[: min(limit // 10 + 1, MAX_TOP_HUBS)]
    between_hubs = f"edges INDEXED BY edges_by_head WHERE head {IN_KEYS} AND tail {IN_KEYS} AND {IS_ACTIVE_EDGE}"
    best_first = "ORDER BY score DESC, id LIMIT ?"
    yield from db.fetch_column(f"SELECT id FROM {between_hubs} {best_first}", *[encode_keys(top_hubs)] * 2, limit // 3)
    # Keys are hashes, so the first rows are a uniform sample.
    sample = f"SELECT id, score FROM edges WHERE {IS_ACTIVE_EDGE} ORDER BY id LIMIT {SAMPLE_SIZE_FACTOR * limit}"
    query = (
        f"WITH sample AS ({sample}) SELECT id FROM sample WHERE score > (SELECT min(score) FROM sample) {best_first}"
    )
    yield from db.fetch_column(query, limit // 3)
    for edges_per_hub, hubs in ((EDGES_PER_TOP_HUB, top_hubs), (limit, all_hubs)):
        for hub in hubs:
            yield from (link.edge for link in read_best_links(db, hub, edges_per_hub))
    yield from fallback_keys
