"""The review queue: conflicts, then uncertain edges between high-degree entities, then near matches."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from heapq import nlargest
from itertools import islice
from math import log

from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.keys import format_edge_id
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, GraphReader, is_negated
from hf_kg.graph.review.proposals import find_merge_proposals
from hf_kg.graph.storage.decisions import EdgeIdentity
from hf_kg.graph.types import ReviewItem

_SELECT_ACTIVE_EDGES = f"SELECT id, head, relation, tail, qualifiers FROM edges WHERE {IS_ACTIVE_EDGE}"


def build_queue(reader: GraphReader, limit: int) -> list[ReviewItem]:
    """Return at most ``limit`` items of each kind. An edge in a listed conflict is not listed again."""
    conflicts = list(islice(find_conflicts(reader), limit))
    listed_ids = {edge["id"] for conflict in conflicts for edge in conflict["edges"]}
    return [*conflicts, *_find_uncertain_edges(reader, limit, listed_ids), *find_merge_proposals(reader, limit)]


def find_conflicts(reader: GraphReader) -> Iterator[ReviewItem]:
    """Yield groups of edges that cannot all be true. Groups whose edges are all accepted are omitted."""
    for reason, keys in (*_find_multiple_values(reader), *_find_contradictions(reader)):
        edges = reader.load_edges(keys)
        if any(edge["status"] != "accepted" for edge in edges):
            yield {"kind": "conflict", "reason": reason, "edges": edges}


def _find_multiple_values(reader: GraphReader) -> Iterator[tuple[str, list[int]]]:
    """Yield a reason and edge keys for each entity that has several values of a single-valued relation."""
    query = f"{_SELECT_ACTIVE_EDGES} AND normalize_name(relation) = ?"
    for relation in sorted(reader.rules.single_valued):
        stored_relation, is_inverse = reader.rules.resolve_inverse(relation)
        is_symmetric = reader.rules.is_symmetric(stored_relation)
        edges_by_subject: dict[int, dict[int, int]] = defaultdict(dict)
        for key, head, _, tail, qualifiers in reader.db.execute(query, [normalize_name(stored_relation)]):
            pairs = [(head, tail), (tail, head)] if is_symmetric else [(tail, head) if is_inverse else (head, tail)]
            for subject, value in () if is_negated(qualifiers) else pairs:
                edges_by_subject[subject][key] = value
        for _, value_by_edge in sorted(edges_by_subject.items()):
            if len(set(value_by_edge.values())) > 1:
                yield f"{relation} takes one value", list(value_by_edge)


def _find_contradictions(reader: GraphReader) -> Iterator[tuple[str, list[int]]]:
    """Yield a reason and edge keys for each negated edge that also exists without qualifiers."""
    rows = reader.db.execute(f"{_SELECT_ACTIVE_EDGES} AND qualifiers != '[]'").fetchall()
    for key, head, relation, tail, qualifiers in rows:
        plain_key = EdgeIdentity(head, relation, tail).key
        if is_negated(qualifiers) and reader.db.execute(f"{_SELECT_ACTIVE_EDGES} AND id = ?", [plain_key]).fetchone():
            yield "both stated and negated", [plain_key, key]


def _find_uncertain_edges(reader: GraphReader, limit: int, excluded_ids: Collection[str]) -> list[ReviewItem]:
    """Return predicted edges in descending order of ``(1 - score) * log(head degree + tail degree)``."""
    rows = reader.db.execute(
        "SELECT edges.id, score, heads.degree + tails.degree FROM edges "
        "JOIN entities heads ON heads.id = head JOIN entities tails ON tails.id = tail WHERE status = 'predicted'"
    )
    priorities = (((1 - score) * log(degree), degree, key) for key, score, degree in rows)
    selected = nlargest(limit, (item for item in priorities if format_edge_id(item[-1]) not in excluded_ids))
    return [{"kind": "edge", "reason": "unreviewed", "edges": reader.load_edges([key])} for *_, key in selected]
