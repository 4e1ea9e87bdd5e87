"""A graph as rows: one for each edge, or one for each item of evidence, with a citation in flat columns."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from hf_kg.formats.io.tables import write_rows
from hf_kg.graph.queries.citations import format_citation, list_all_citations
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.types import ROLES, Citation, Evidence

EDGE_COLUMNS = ("head", "relation", "tail", "id", "head_id", "head_type", "tail_id", "tail_type", "status", "score")
QUOTE_COLUMNS = ("quote", "source", "document", "page", "copies")
EVIDENCE_COLUMNS = (
    *EDGE_COLUMNS,
    *(f"{role}_{key}" for role in ROLES for key in ("text", "start", "end")),
    *("quote_start", "quote", "source", "document", "page"),
)

type Row = dict[str, Any]


def iter_edge_rows(graph: GraphView) -> Iterator[Row]:
    """Yield the ``EDGE_COLUMNS`` and the ``evidence`` of each edge."""
    names = _build_unique_names(graph)
    for edge in graph.edges():
        head, tail = edge["head"], edge["tail"]
        row = {"head": names[head["id"]], "relation": format_predicate(edge), "tail": names[tail["id"]]}
        row |= {"head_id": head["id"], "head_type": head["type"], "tail_id": tail["id"], "tail_type": tail["type"]}
        yield {**row, "id": edge["id"], "status": edge["status"], "score": edge["score"], "evidence": edge["evidence"]}


def iter_quoted_edge_rows(graph: GraphView) -> Iterator[Row]:
    """Yield the rows of ``iter_edge_rows``, with the ``QUOTE_COLUMNS`` and metadata of the top-scoring evidence."""
    for row in iter_edge_rows(graph):
        evidence: list[Evidence] = row["evidence"]
        yield row | flatten_quote(evidence[0]["quote"], list_all_citations(evidence[0])) if evidence else row


def iter_evidence_rows(graph: GraphView) -> Iterator[Row]:
    """Yield the ``EVIDENCE_COLUMNS`` and metadata for each item of evidence, once for each document with its text."""
    for row in iter_edge_rows(graph):
        for evidence in row.pop("evidence"):
            cells = {key: evidence[key] for key in ("score", "quote", "quote_start")}
            cells |= {f"{role}_{key}": value for role in ROLES for key, value in evidence[role].items()}
            yield from (row | cells | _flatten_citation(citation) for citation in list_all_citations(evidence))


def flatten_quote(quote: str, citations: Sequence[Citation]) -> Row:
    """Return the ``QUOTE_COLUMNS`` and metadata of the first citation. ``copies`` has the others, one on a line."""
    copies = "\n".join(map(format_citation, citations[1:])) or None
    return {"quote": quote, "copies": copies} | _flatten_citation(citations[0])


def list_meta_columns(graph: GraphView) -> list[str]:
    """Return ``meta.KEY`` for each key in the metadata of any document."""
    query = "SELECT DISTINCT key FROM documents, json_each(meta) WHERE key != 'page_starts' ORDER BY key"
    with graph.open_reader() as reader:
        return [f"meta.{key}" for key in reader.db.fetch_column(query)]


def write_spreadsheet(columns: Sequence[str], rows: Iterable[Row], path: Path, delimiter: str = ",") -> None:
    """Write a delimited file or a workbook with a header. No cell is a formula."""
    cells = ([format_cell(row.get(column)) or "" for column in columns] for row in rows)
    write_rows(chain([columns], cells), path, delimiter)


def write_json_lines(rows: Iterable[Mapping[str, object]], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def format_cell(value: object) -> str | None:
    """Return a string or None unchanged, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _flatten_citation(citation: Citation) -> Row:
    row = {"source": citation["source"], "document": str(citation["document"]), "page": citation.get("page")}
    return row | {f"meta.{key}": value for key, value in citation["meta"].items()}


def _build_unique_names(graph: GraphView) -> dict[str, str]:
    """Return a unique name for each entity id.

    Readers of triples identify an entity by its name, so duplicate names get the id as a suffix: ``张某 #n03f…``.
    """
    names = {entity["id"]: entity["name"] for entity in graph.entities()}
    name_counts = Counter(name.strip() for name in names.values())
    return {key: name if name_counts[name.strip()] == 1 else f"{name} #{key}" for key, name in names.items()}
