"""The commands that add documents to a graph and remove them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hf_kg.cli import options
lazy from hf_kg.graph import Graph
lazy from hf_kg.graph import build as build_graph

commands = Typer()


@commands.command()
def build(
    output: Annotated[Path, Option("--output", "-o", metavar="GRAPH", help="The graph directory.")],
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Files or directories of documents. Omit to update only the rules."),
    ] = None,
    model: options.Models = None,
    annotated: Annotated[
        bool, Option("--annotated", help="Use the files' annotations or triples, not a model.")
    ] = False,
    fusion: Annotated[Path | None, Option(metavar="RULES.yaml", help="Fusion rules to store in the graph.")] = None,
    schema: options.SchemaJson = None,
    exact: options.Exact = False,
    precision: options.Precision = None,
    examples: options.Examples = None,
    device: options.Device = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    text_column: options.TextColumn = None,
    columns: options.Columns = None,
) -> None:
    """Create a graph from documents, or add documents to a graph."""
    settings: dict[str, Any] = {"model": model or (), "schema": schema, "exact": exact, "precision": precision}
    settings |= {"annotated": annotated, "fusion": fusion, "format": format, "encoding": encoding, "unit": unit}
    settings |= {"examples": examples, "device": device, "text_column": text_column, "columns": columns}
    graph = build_graph(paths or (), output, **settings)
    print(", ".join(f"{name}: {count:,}" for name, count in graph.get_counts().items()))
    print(f"Open {output / 'index.html'}")


@commands.command()
def remove(
    directory: options.GraphDirectory,
    documents: Annotated[list[str], Argument(metavar="DOCUMENT", help="An id, FILE:ID, FILE or DIRECTORY.")],
) -> None:
    """Remove documents from a graph, with their text and evidence."""
    print(f"Documents removed: {Graph(directory).remove(*documents):,}")
