"""Entities and edges as flat properties, for formats without nesting. Lists are encoded as JSON text."""

import json
from collections.abc import Iterable, Mapping

from hf_kg.graph.types import Edge

BATCH_SIZE = 2000

# Neo4j's CSV headers and GraphML use the same type names.
ENTITY_PROPERTIES = {"name": "string", "type": "string", "aliases": "string", "value": "boolean"}
EDGE_PROPERTIES = {
    "relation": "string",
    "score": "double",
    "status": "string",
    "qualifiers": "string",
    "quote": "string",
    "evidence": "string",
}

Properties = dict[str, object]


def flatten_entity(entity: Mapping[str, object]) -> Properties:
    """Return the ``ENTITY_PROPERTIES`` of ``entity``."""
    return _flatten_record(entity, ENTITY_PROPERTIES)


def flatten_edge(edge: Edge) -> Properties:
    """Return the ``EDGE_PROPERTIES`` of ``edge``. ``quote`` is the top-scoring quote, or empty without evidence."""
    return _flatten_record({**edge, "quote": edge["evidence"][0]["quote"] if edge["evidence"] else ""}, EDGE_PROPERTIES)


def _flatten_record(record: Mapping[str, object], property_names: Iterable[str]) -> Properties:
    items = ((name, record[name]) for name in property_names)
    return {name: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value for name, value in items}
