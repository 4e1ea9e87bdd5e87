"""Formatting of results as plain text. Each ``format_*`` function that returns a list or iterator produces lines."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

lazy from rich.cells import cell_len

lazy from hf_kg.graph.queries.citations import format_citation, list_all_citations
lazy from hf_kg.graph.queries.reader import format_predicate
lazy from hf_kg.graph.types import (
    Decision,
    Edge,
    EntityMention,
    EntityReference,
    Evidence,
    GraphEntity,
    ReviewItem,
    Statistics,
    Suggestion,
)
lazy from hf_kg.models.link_prediction.pipeline import LinkPrediction

MAX_PRINTED_QUOTES = 3
# Control characters in a document could move the cursor or change the terminal's colors.
_CONTROLS_TO_SPACES = dict.fromkeys([*range(32), *range(127, 160)], " ")


def print_result[Item](result: Item | list[Item], as_json: bool, format_item: Callable[[Item], Iterable[str]]) -> None:
    """Print ``result`` as one JSON value, or else the lines that ``format_item`` returns for each item."""
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
        return
    for item in result if isinstance(result, list) else [result]:
        print(*(line.translate(_CONTROLS_TO_SPACES) for line in format_item(item)), sep="\n")


def format_edge(
    is_ambiguous: Callable[[str, str], bool], edge: Edge, max_quotes: int = MAX_PRINTED_QUOTES
) -> list[str]:
    """Return a heading and up to ``max_quotes`` quotes. An entity shows its id if ``is_ambiguous`` is true."""
    head, tail = (_identify_entity(is_ambiguous, edge[role]) for role in ("head", "tail"))
    status = f"{edge['score']:.2f}" if edge["status"] == "predicted" else edge["status"]
    quotes = list(dict.fromkeys(f"    {item['quote']}  ({_format_citations(item)})" for item in edge["evidence"]))
    if "evidence_count" in edge:
        quotes[max_quotes:] = [f"    and more, of {edge['evidence_count']:,} in all"]
    elif len(quotes) > max_quotes:
        quotes[max_quotes:] = [f"    and {len(quotes) - max_quotes:,} more, which --json lists"]
    return [f"{edge['id']}  {head} —{format_predicate(edge)}→ {tail}  {status}", *quotes]


def format_path(is_ambiguous: Callable[[str, str], bool], start_ids: set[str], edges: list[Edge]) -> list[str]:
    """Return the path on one line, from the entity that is in ``start_ids``, and then its edges."""
    entity = edges[0]["head"] if edges[0]["head"]["id"] in start_ids else edges[0]["tail"]
    summary = entity["name"]
    for edge in edges:
        is_forward = edge["head"]["id"] == entity["id"]
        entity = edge["tail"] if is_forward else edge["head"]
        summary += f" {'—' if is_forward else '←'}{format_predicate(edge)}{'→' if is_forward else '—'} {entity['name']}"
    return [summary, *(f"  {line}" for edge in edges for line in format_edge(is_ambiguous, edge, max_quotes=1))]


def format_mentions(is_ambiguous: Callable[[str, str], bool], mentions: Iterable[EntityMention]) -> Iterator[str]:
    """Yield each entity with its counts, then each of its documents with the distinct quotes."""
    groups: dict[str, list[EntityMention]] = {}
    for mention in mentions:
        groups.setdefault(_identify_entity(is_ambiguous, mention["entity"]), []).append(mention)
    for entity, group in groups.items():
        document_count = len({(mention["source"], mention["document"]) for mention in group})
        yield f"{entity}  mentions: {len(group):,}, documents: {document_count:,}"
        for citation, items in groupby(group, key=format_citation):
            yield f"  {citation}"
            yield from dict.fromkeys(f"    {mention['quote']}" for mention in items)


def format_statistics(statistics: Statistics) -> Iterator[str]:
    counts = {name.capitalize(): value for name, value in statistics.items() if isinstance(value, int)}
    yield from _align_columns([[name, f"{count:,}"] for name, count in counts.items()])
    central_entities = statistics["central_entities"]
    tables: dict[tuple[str, ...], list[tuple[Any, ...]]] = {
        ("Type", "Entities"): list(statistics["types"].items()),
        ("Relation", "Edges"): list(statistics["relations"].items()),
        ("Central entity", "Edges", "Documents"): [
            (_describe_entity(entity), entity["degree"], entity["document_count"]) for entity in central_entities
        ],
    }
    for header, rows in tables.items():
        yield ""
        yield from _align_columns([list(header), *([name, *map("{:,}".format, numbers)] for name, *numbers in rows)])


def format_review_item(is_ambiguous: Callable[[str, str], bool], item: ReviewItem) -> list[str]:
    if item["kind"] == "match":
        lines = [f"  {_describe_origin(entity)}" for entity in item["entities"]]
        ids = " ".join(entity["id"] for entity in item["entities"])
        return [f"Near match: {item['reason']}", *lines, f"  To merge: review GRAPH merge {ids}"]
    lines = [line for edge in item["edges"] for line in format_edge(is_ambiguous, edge)]
    return lines if item["kind"] == "edge" else [f"Conflict: {item['reason']}", *(f"  {line}" for line in lines)]


def format_merges(entity: GraphEntity) -> list[str]:
    return [_describe_origin(entity), *(f"    {merge['name']}: {merge['reason']}" for merge in entity["merges"])]


def format_decision(decision: Decision) -> list[str]:
    return [f"Decision {decision['id']}: {decision['kind']} {' | '.join(decision['about'])}"]


def format_suggestion(edge: Suggestion) -> list[str]:
    triple = f"{_describe_entity(edge['head'])} —{edge['relation']}→ {_describe_entity(edge['tail'])}"
    steps = [f"{step['head']['name']} —{step['relation']}→ {step['tail']['name']}" for step in edge["path"]]
    explanation = f"because {' and '.join(steps)}" if steps else "from the embeddings; no short path supports it"
    return [f"{edge['id']}  {triple}  probability {edge['probability']:.2f}", f"    {explanation}"]


def format_link_prediction(prediction: LinkPrediction) -> list[str]:
    template = "{head} —{relation}→ {tail}  score {score:.2f}"
    if "probability" in prediction:
        template += "  probability {probability:.2f} at a base rate of {base_rate:.2g}"
    return [template.format_map(prediction)]


def format_report(report: Mapping[str, Any], title: str = "") -> Iterator[str]:
    """Yield scalar values as aligned lines, and a dictionary of dictionaries as a table with one row per key."""
    rows = list(report.values())
    table_rows = rows if all(isinstance(row, dict) for row in rows) else []
    numeric_keys = (name for row in table_rows for name, value in row.items() if isinstance(value, int | float))
    if columns := list(dict.fromkeys(numeric_keys)):
        cells = [[name, *(_format_value(row.get(column, "")) for column in columns)] for name, row in report.items()]
        yield from _align_columns([[title, *columns], *cells])
        return
    if scalars := [[name, _format_value(value)] for name, value in report.items() if not isinstance(value, dict)]:
        yield from [title] if title else []
        yield from _align_columns(scalars)
    for index, (name, section) in enumerate(report.items()):
        if isinstance(section, dict) and section:
            yield from [""] if index else []
            yield from format_report(section, f"{title} {name}".strip())


def _describe_entity(entity: EntityReference, show_id: bool = False) -> str:
    return f"{entity['name']} ({entity['type']}{f', {entity["id"]}' if show_id else ''})"


def _identify_entity(is_ambiguous: Callable[[str, str], bool], entity: EntityReference) -> str:
    return _describe_entity(entity, show_id=is_ambiguous(entity["name"], entity["type"]))


def _format_citations(evidence: Evidence) -> str:
    citations = list_all_citations(evidence)
    omitted = [f"{len(citations) - MAX_PRINTED_QUOTES:,} more"] if len(citations) > MAX_PRINTED_QUOTES else []
    return "; ".join([*map(format_citation, citations[:MAX_PRINTED_QUOTES]), *omitted])


def _describe_origin(entity: GraphEntity) -> str:
    """Return the id, name and type of ``entity``, and the documents that mention it."""
    return f"{entity['id']}  {_describe_entity(entity)}  in {', '.join(entity['documents'])}"


def _format_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def _align_columns(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
