"""Counts of a graph's content, and its most central entities."""

import json
from collections import Counter

from hf_kg.graph.keys import format_entity_id
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, IS_FORM_OF_ENTITY, IS_HIDDEN_EDGE, join_qualifiers
from hf_kg.graph.storage.database import Database
from hf_kg.graph.types import CentralEntity, Statistics


def count_rows(db: Database, min_score: float = 0.0) -> dict[str, int]:
    """Implement ``Graph.get_counts``. Without ``min_score``, only the hidden edges are read."""
    excluded_ids = f"SELECT id FROM edges WHERE {IS_HIDDEN_EDGE}" + (
        f" OR score < {min_score:.17g}" if min_score else ""
    )
    queries = {
        "documents": "SELECT count(*) FROM documents",
        "entities": "SELECT count(*) FROM entities",
        "edges": f"SELECT (SELECT count(*) FROM edges) - count(*) FROM ({excluded_ids})",
        "evidence": f"SELECT (SELECT count(*) FROM evidence) - count(*) FROM evidence WHERE edge IN ({excluded_ids})",
    }
    return {name: db.fetch_value(query) for name, query in queries.items()}


def compute_statistics(db: Database, top_k: int) -> Statistics:
    """Implement ``Graph.get_statistics``."""
    counts = count_rows(db)
    relations = Counter[str]()
    query = f"SELECT relation, qualifiers, count(*) FROM edges WHERE {IS_ACTIVE_EDGE} GROUP BY 1, 2 ORDER BY 1, 2"
    for relation, qualifiers, edge_count in db.execute(query):
        relations[join_qualifiers(relation, json.loads(qualifiers))] += edge_count
    return {
        "documents": counts["documents"],
        "entities": counts["entities"],
        "edges": counts["edges"],
        "evidence": counts["evidence"],
        "types": dict(db.execute("SELECT type, count(*) FROM entities GROUP BY 1 ORDER BY 2 DESC, 1")),
        "relations": dict(relations.most_common()),
        "central_entities": _list_central_entities(db, top_k),
    }


def _list_central_entities(db: Database, top_k: int) -> list[CentralEntity]:
    select_entities = (
        "SELECT id, name, type, degree FROM entities WHERE scope != 'value' AND scope != 'event' "
        "ORDER BY degree DESC, name, id LIMIT ?"
    )
    select_texts = f"SELECT text FROM namings WHERE {IS_FORM_OF_ENTITY}"
    return [
        {
            "id": format_entity_id(key),
            "name": name,
            "type": label,
            "degree": degree,
            "document_count": db.fetch_value(f"SELECT count(*) FROM documents WHERE text IN ({select_texts})", key),
        }
        for key, name, label, degree in db.execute(select_entities, [top_k])
    ]
