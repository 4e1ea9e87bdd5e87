"""GraphML export, for Gephi, Cytoscape and networkx."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from hf_kg.errors import InputWarning
from hf_kg.graph.exports.properties import EDGE_PROPERTIES, ENTITY_PROPERTIES, Properties, flatten_edge, flatten_entity
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graphml(graph: GraphView, path: Path) -> None:
    """Write ``graph`` as GraphML. Characters that XML forbids are replaced with U+FFFD, with a warning."""
    replaced_count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for line in _iter_lines(graph):
            valid_line, match_count = _INVALID_XML_CHARACTER.subn("\ufffd", line)
            file.write(valid_line + "\n")
            replaced_count += match_count
    if replaced_count:
        message = f"Replaced {replaced_count:,} control characters that XML forbids with U+FFFD. Turtle preserves them."
        warnings.warn(message, InputWarning, stacklevel=3)


def _iter_lines(graph: GraphView) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for element, properties in (("node", ENTITY_PROPERTIES), ("edge", EDGE_PROPERTIES)):
        for name, type_name in ({"label": "string"} | properties).items():
            yield f'<key id="{element}_{name}" for="{element}" attr.name="{name}" attr.type="{type_name}"/>'
    yield '<graph edgedefault="directed">'
    for entity in graph.entities():
        yield f'<node id="{entity["id"]}">{_format_properties("node", entity["name"], flatten_entity(entity))}</node>'
    for edge in graph.edges():
        attributes = f'id="{edge["id"]}" source="{edge["head"]["id"]}" target="{edge["tail"]["id"]}"'
        yield f"<edge {attributes}>{_format_properties('edge', format_predicate(edge), flatten_edge(edge))}</edge>"
    yield "</graph>\n</graphml>"


def _format_properties(element: str, label: str, properties: Properties) -> str:
    # XML parsers normalize an unescaped carriage return to a line feed.
    escaped_values = {
        name: escape(value, {"\r": "&#13;"}) if isinstance(value, str) else str(value).lower()
        for name, value in {"label": label, **properties}.items()
    }
    return "".join(f'<data key="{element}_{name}">{text}</data>' for name, text in escaped_values.items())
