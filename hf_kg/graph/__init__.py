"""The knowledge graph. Documents, annotations and review decisions are stored; entities and edges are derived."""

from hf_kg.graph.graph import Graph
from hf_kg.graph.ingestion.building import build

__all__ = ["Graph", "build"]
