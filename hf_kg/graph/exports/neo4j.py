"""Neo4j export: CSV files for ``neo4j-admin database import``, or ``MERGE`` statements sent to a server.

Both produce the same graph. Every node has the label ``Entity`` and a label for its type, and a relationship's type is
its relation. The ``id`` property identifies nodes and relationships.
"""

import csv
import hashlib
import os
import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hf_kg.common.progress import track_progress
from hf_kg.errors import InputError
from hf_kg.graph.exports.properties import BATCH_SIZE, EDGE_PROPERTIES, ENTITY_PROPERTIES, flatten_edge, flatten_entity
from hf_kg.graph.keys import format_edge_id
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.types import ROLES

# The database `neo4j` exists in every installation, and importing into it would require deleting it.
IMPORT_COMMAND = (
    "neo4j-admin database import full hfkg --multiline-fields=true --nodes=nodes.csv --relationships=relationships.csv"
)
CREATE_CONSTRAINT = "CREATE CONSTRAINT hf_kg_entity IF NOT EXISTS FOR (node:Entity) REQUIRE node.id IS UNIQUE"
_MERGE_NODES = "UNWIND $rows AS row MERGE (node:Entity {{id: row.id}}) SET node:{}, node += row.properties"
_MERGE_EDGES = (
    "UNWIND $rows AS row MATCH (head:Entity {{id: row.head}}) MATCH (tail:Entity {{id: row.tail}}) "
    "MERGE (head)-[edge:{} {{id: row.id}}]->(tail) SET edge += row.properties"
)
_DELETE_EDGES = (
    "MATCH (:Entity)-[edge]->(:Entity) "
    "WHERE edge.id IN $rejected_ids OR (edge.graph = $graph AND NOT edge.id IN $ids) DELETE edge"
)
# A node that the user has linked to other data is kept.
_DELETE_NODES = "MATCH (node:Entity) WHERE node.graph = $graph AND NOT node.id IN $ids AND NOT (node)--() DELETE node"

CypherMap = dict[str, Any]


def write_csv_files(graph: GraphView, directory: Path) -> None:
    """Write ``nodes.csv`` and ``relationships.csv``. Spreadsheet formulas are not escaped."""
    nodes = ([row["id"], *row["properties"].values(), f"Entity;{label}"] for label, row in _iter_nodes(graph))
    edges = (
        [row["head"], row["tail"], label, row["id"], *row["properties"].values()] for label, row in _iter_edges(graph)
    )
    directory.mkdir()
    _write_csv(directory / "nodes.csv", ["id:ID", *_format_header(ENTITY_PROPERTIES), ":LABEL"], nodes)
    edge_header = [":START_ID", ":END_ID", ":TYPE", "id", *_format_header(EDGE_PROPERTIES)]
    _write_csv(directory / "relationships.csv", edge_header, edges)


def send_graph(graph: GraphView, uri: str) -> None:
    """Synchronize the server at ``uri`` with ``graph``.

    Credentials and database name are read from ``NEO4J_USERNAME``, ``NEO4J_PASSWORD`` and ``NEO4J_DATABASE``.
    """
    try:
        from neo4j import GraphDatabase
        from neo4j.exceptions import DriverError, Neo4jError
    except ImportError:
        raise InputError("Sending to Neo4j requires its driver", "Install it with `pip install neo4j`") from None
    if "@" in uri or not urlsplit(uri).hostname:
        hint = "Pass neo4j://HOST:7687, and set NEO4J_USERNAME and NEO4J_PASSWORD"
        raise InputError("The URI must have a host and no credentials", hint)
    password, database, counts = os.environ.get("NEO4J_PASSWORD"), os.environ.get("NEO4J_DATABASE"), graph.get_counts()
    credentials = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
    try:
        with (
            GraphDatabase.driver(uri, auth=credentials, telemetry_disabled=True) as driver,
            track_progress("Sending", counts["entities"] + counts["edges"]) as advance,
        ):
            driver.verify_connectivity()
            driver.execute_query(CREATE_CONSTRAINT, database_=database)
            for statement, parameters in iter_statements(graph):
                driver.execute_query(statement, parameters, database_=database)
                advance(len(parameters.get("rows", ())))
    except (DriverError, Neo4jError, ValueError) as error:
        hint = "Check the URI, NEO4J_USERNAME and NEO4J_PASSWORD. Repeating the export creates no duplicates."
        raise InputError(f"The export failed ({' '.join(str(error).split())})", hint, location=uri) from None


def iter_statements(graph: GraphView) -> Iterator[tuple[str, CypherMap]]:
    """Yield Cypher statements with their parameters. Only quoted labels and relationship types are interpolated.

    ``MERGE`` statements come first. The last two statements delete rejected edges, and the stale nodes and edges
    from earlier exports of ``graph``.
    """
    # A hash of the host name and the directory distinguishes graphs that share one database.
    graph_key = hashlib.sha256(os.fsencode(f"{platform.node()}:{graph.directory.resolve()}")).hexdigest()[:16]
    sent_ids = defaultdict(list)
    for template, rows in ((_MERGE_NODES, _iter_nodes(graph)), (_MERGE_EDGES, _iter_edges(graph))):
        for batch in batched(rows, BATCH_SIZE, strict=False):
            rows_by_label = defaultdict(list)
            for label, row in batch:
                sent_ids[template].append(row["id"])
                rows_by_label[label].append(row | {"properties": row["properties"] | {"graph": graph_key}})
            for label, label_rows in rows_by_label.items():
                yield template.format("`" + label.replace("`", "``") + "`"), {"rows": label_rows}
    with graph.open_reader() as reader:
        rejected_keys = reader.db.fetch_column("SELECT id FROM edges WHERE status = 'rejected'")
    rejected_ids = list(map(format_edge_id, rejected_keys))
    yield _DELETE_EDGES, {"graph": graph_key, "ids": sent_ids[_MERGE_EDGES], "rejected_ids": rejected_ids}
    yield _DELETE_NODES, {"graph": graph_key, "ids": sent_ids[_MERGE_NODES]}


def _iter_nodes(graph: GraphView) -> Iterator[tuple[str, CypherMap]]:
    for entity in graph.entities():
        yield _sanitize_label(entity["type"]), {"id": entity["id"], "properties": flatten_entity(entity)}


def _iter_edges(graph: GraphView) -> Iterator[tuple[str, CypherMap]]:
    for edge in graph.edges():
        node_ids: dict[str, str] = {role: edge[role]["id"] for role in ROLES}
        yield _sanitize_label(format_predicate(edge)), {"id": edge["id"], **node_ids, "properties": flatten_edge(edge)}


def _sanitize_label(name: str) -> str:
    r"""Return ``name`` as a node label or relationship type.

    Cypher reads ``\u0060`` as a backtick even within backticks, and the importer splits labels at ``;``.
    """
    return re.sub(r"[\\;\x00-\x1f]", "_", name) or "_"


def _format_header(properties: dict[str, str]) -> list[str]:
    return [name if type_name == "string" else f"{name}:{type_name}" for name, type_name in properties.items()]


def _write_csv(path: Path, header: list[str], rows: Iterable[list[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        # The importer parses every value except a lowercase "true" as false.
        writer.writerows([str(cell).lower() if isinstance(cell, bool) else cell for cell in row] for row in rows)
