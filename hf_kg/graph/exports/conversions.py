"""Conversion of a graph to the in-memory types of pandas and networkx."""

lazy import networkx as nx
lazy import pandas as pd

from hf_kg.errors import InputError
from hf_kg.graph.exports import tables
from hf_kg.graph.exports.events import build_event_table
from hf_kg.graph.exports.properties import ENTITY_PROPERTIES
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView


def build_data_frame(graph: GraphView, table: str) -> pd.DataFrame:
    """Implement ``Graph.to_pandas``."""
    match table:
        case "edges":
            columns = [*tables.EDGE_COLUMNS, *tables.QUOTE_COLUMNS, *tables.list_meta_columns(graph), "evidence"]
            rows = list(tables.iter_quoted_edge_rows(graph))
        case "evidence":
            columns = [*tables.EVIDENCE_COLUMNS, *tables.list_meta_columns(graph)]
            rows = list(tables.iter_evidence_rows(graph))
        case "entities":
            return pd.DataFrame(list(graph.entities()), columns=["id", *ENTITY_PROPERTIES])
        case "events":
            columns, rows = build_event_table(graph)
        case _:
            raise InputError(f"Unknown table {table!r}", "Choose from: edges, evidence, entities, events")
    return pd.DataFrame(rows, columns=columns).astype({"page": "Int64"})


def build_networkx_graph(graph: GraphView) -> nx.MultiDiGraph:
    """Implement ``Graph.to_networkx``."""
    network = nx.MultiDiGraph()
    for entity in graph.entities():
        network.add_node(entity["id"], **{key: value for key, value in entity.items() if key in ENTITY_PROPERTIES})
    for edge in graph.edges():
        attributes = {key: value for key, value in edge.items() if key not in ("id", "head", "tail")}
        attributes["relation"] = format_predicate(edge)
        network.add_edge(edge["head"]["id"], edge["tail"]["id"], edge["id"], **attributes)
    return network
