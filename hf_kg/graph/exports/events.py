"""Export of events as a table: one row for each event, and one column for each role."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

lazy import pyarrow as pa
lazy from pyarrow import parquet

from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.exports import tables
from hf_kg.graph.queries.citations import copy_citation, list_all_citations
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.types import Citation, Event

EVENT_COLUMNS = ("id", "type", "trigger")
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".parquet")
VALUE_SEPARATOR = "; "


def select_writer(path: Path) -> Callable[[GraphView, Path], None]:
    """Return the writer for the suffix of ``path``."""
    if (suffix := path.suffix.lower()) not in ("", *SUFFIXES):
        hint = f"Pass a file that ends in one of: {', '.join(SUFFIXES)}"
        raise InputError(f"Events cannot be written as {path.suffix}", hint, location=path)
    return partial(write_events, suffix=suffix)


def write_events(graph: GraphView, path: Path, suffix: str = "") -> None:
    """Write the table of events in the format of ``suffix``. The default is CSV."""
    columns, rows = build_event_table(graph)
    if not rows:
        message = "The graph has no events, so the table is empty. `kind: event` in the rules marks a type as triggers"
        warnings.warn(message, InputWarning, stacklevel=3)
    if suffix in (".jsonl", ".json"):
        tables.write_json_lines(({column: row.get(column) for column in columns} for row in rows), path)
    elif suffix == ".parquet":
        arrays = {name: pa.array([tables.format_cell(row.get(name)) for row in rows], pa.string()) for name in columns}
        parquet.write_table(pa.table(arrays | {"page": arrays["page"].cast(pa.int64())}), path)
    else:
        tables.write_spreadsheet(columns, rows, path, "\t" if suffix == ".tsv" else ",")


def build_event_table(graph: GraphView) -> tuple[list[str], list[tables.Row]]:
    """Return the columns, with the most frequent role first, and the rows, ordered by type and document."""
    meta_columns = tables.list_meta_columns(graph)
    reserved_columns = {*EVENT_COLUMNS, *tables.QUOTE_COLUMNS, *meta_columns}
    rows, role_counts = [], Counter[str]()
    for event in graph.events():
        names_by_role = defaultdict(list)
        for edge in event["arguments"]:
            role = format_predicate(edge)
            names_by_role[f"{role} (role)" if role in reserved_columns else role].append(edge["tail"]["name"])
        role_counts.update(names_by_role.keys())
        row = {"id": event["id"], "type": event["type"], "trigger": event["name"]}
        row |= {role: VALUE_SEPARATOR.join(dict.fromkeys(names)) for role, names in names_by_role.items()}
        rows.append(row | _quote_event(graph, event))
    rows.sort(key=lambda row: (row["type"], row["source"], len(row["document"]), row["document"], row["id"]))
    roles = sorted(role_counts, key=lambda role: (-role_counts[role], role))
    return [*EVENT_COLUMNS, *roles, *tables.QUOTE_COLUMNS, *meta_columns], rows


def _quote_event(graph: GraphView, event: Event) -> tables.Row:
    """Return the quotes of the arguments in document order, or the quote of the trigger if there are none."""
    evidence = [item for edge in event["arguments"] for item in edge["evidence"][:1]]
    evidence.sort(key=lambda item: (item["source"], str(item["document"]), item["quote_start"]))
    if evidence:
        quotes = list(dict.fromkeys(item["quote"] for item in evidence))
        citations = [citation for item in evidence for citation in list_all_citations(item)]
    else:
        mentions = graph.find_mentions(event["id"])
        quotes, citations = [mentions[0]["quote"]], list(map(copy_citation, mentions))
    outermost_quotes = (quote for quote in quotes if not any(quote in other for other in quotes if other != quote))
    citations_by_document: dict[tuple[str, int | str], Citation] = {}
    for citation in citations:
        citations_by_document.setdefault((citation["source"], citation["document"]), citation)
    return tables.flatten_quote("\n".join(outermost_quotes), list(citations_by_document.values()))
