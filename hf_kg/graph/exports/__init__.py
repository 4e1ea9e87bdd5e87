"""Exports of a graph for other tools. No data format includes rejected edges or suggestions."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from hf_kg import formats
from hf_kg.common.files import atomic_write
from hf_kg.common.progress import logger
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.inputs import list_input_paths
from hf_kg.graph.exports import events, graphml, neo4j, triples, turtle
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.review.reviewed_documents import iter_reviewed_documents
from hf_kg.graph.storage.database import DATABASE_FILE
from hf_kg.graph.viewer import write_page
from hf_kg.hub.datasets.files import DATASET_KIND, list_dataset_files


def export_graph(graph: GraphView, to: str, path: StrPath) -> None:
    """Implement ``Graph.export``. ``graph`` must be a snapshot, because most writers query it several times."""
    if to not in WRITERS:
        raise InputError(f"Unknown export format {to!r}", f"Choose from: {', '.join(WRITERS)}")
    if "://" in str(path):
        if to != "neo4j":
            raise InputError(f"Only neo4j can be exported to a URI, not {to}", "Pass a file path")
        neo4j.send_graph(graph, str(path))
        return
    target = Path(path)
    if to not in ("triples", "neo4j") and target.is_dir():
        raise InputError(f"The output is a directory, but {to} is written as a file", "Add a file name", location=path)
    if to == "neo4j" and target.is_file():
        raise InputError("The output is a file, but neo4j is written as two files", "Pass a directory", location=path)
    select_writer = {"triples": triples.select_writer, "events": events.select_writer}.get(to)
    write = select_writer(target) if select_writer else WRITERS[to]
    kind, dataset_files = (DATASET_KIND, list_dataset_files(target)) if write is triples.write_dataset else (to, [])
    with graph.open_reader() as reader:
        inputs = [graph.directory / DATABASE_FILE, *list_input_paths(reader.source_paths)] if target.exists() else []
    with atomic_write(target, inputs=inputs, kind=kind, previous_output_globs=dataset_files) as temporary_path:
        write(graph, temporary_path)
    if to == "neo4j":
        logger.info("In %s, run: %s", target, neo4j.IMPORT_COMMAND)


def _write_reviewed_documents(graph: GraphView, path: Path) -> None:
    with graph.open_reader() as reader:
        documents = iter_reviewed_documents(reader, with_predictions=True)
        if (first_document := next(documents, None)) is None:
            message = "No document is annotated and no edge is accepted, so the export is empty"
            warnings.warn(f"{message}. `hf-kg review` lists edges to check.", InputWarning, stacklevel=3)
        formats.write(chain([first_document], documents) if first_document else [], path, "doccano")


WRITERS: dict[str, Callable[[GraphView, Path], None]] = {
    "triples": triples.write_dataset,
    "events": events.write_events,
    "neo4j": neo4j.write_csv_files,
    "turtle": turtle.write_turtle,
    "graphml": graphml.write_graphml,
    "doccano": _write_reviewed_documents,
    "html": partial(write_page, limit=None),
}
