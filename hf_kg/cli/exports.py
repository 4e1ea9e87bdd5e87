"""The command that exports a graph."""

from typing import Annotated

from typer import Option, Typer

from hf_kg.cli import options
from hf_kg.cli.queries import MinScore
from hf_kg.common.progress import logger
lazy from hf_kg.graph import Graph

commands = Typer()


@commands.command()
def export(
    directory: options.GraphDirectory,
    to: Annotated[str, Option(metavar="FORMAT", help="triples, events, neo4j, turtle, graphml, doccano or html.")],
    output: Annotated[str, Option("--output", "-o", metavar="PATH", help="A file, a directory or a Neo4j URI.")],
    min_score: MinScore = 0.0,
) -> None:
    """Export a graph with its evidence.

    \b
    triples   a directory for load_dataset, or a .parquet, .jsonl, .csv or .tsv file
    events    one row for each event and a column for each role: .csv, .tsv, .xlsx, .jsonl or .parquet
    neo4j     a directory of CSV files for neo4j-admin, or a server such as neo4j://localhost:7687
    turtle    RDF with provenance
    graphml   for Gephi, Cytoscape and networkx
    doccano   annotated documents and accepted edges, as training data
    html      the whole graph as one web page
    """
    Graph(directory).export(to.lower(), output, min_score=min_score)
    logger.info("Exported to %s", output)
